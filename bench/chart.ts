import type { Measured } from "./publish.ts";
import { formatNumber, met } from "./table.ts";

const WIDTH = 860;
const PLOT_LEFT = 290;
const PLOT_RIGHT = 740;
const TOP = 84;
const LINE = 19;
const TICKS = [0.1, 0.3, 1, 3, 10, 30, 100];
const COLORS = { met: "#1a6fb5", missed: "#d1600f", ink: "#1f2328", faint: "#59636e", grid: "#dde1e6" };

/** Ratios go on a log scale, and one beyond its ends is drawn at the end. */
function xOf(ratio: number): number {
  const share = Math.min(1, Math.max(0, (Math.log10(ratio) + 1) / 3));
  return Math.round(PLOT_LEFT + share * (PLOT_RIGHT - PLOT_LEFT));
}

function text(x: number, y: number, content: string, attributes = ""): string {
  return `<text x="${x}" y="${y + 4}" ${attributes}>${Bun.escapeHTML(content)}</text>`;
}

function line(x1: number, y1: number, x2: number, y2: number, color: string, width = 1): string {
  return `<line x1="${x1}" y1="${y1}" x2="${x2}" y2="${y2}" stroke="${color}" stroke-width="${width}"/>`;
}

const targetMark = (x: number, y: number) => line(x, y - 7, x, y + 7, COLORS.ink, 2);
const ratioMark = (x: number, y: number, color: string) => `<circle cx="${x}" cy="${y}" r="4.5" fill="${color}"/>`;

/** An SVG with a line for each target: a dot at the measured ratio, joined to a tick at the target. */
export function drawChart(measured: Measured[]): string {
  const faint = `fill="${COLORS.faint}"`;
  const marks: string[] = [];
  let y = TOP;
  for (const { title, results } of measured) {
    marks.push(text(16, y, title, 'font-weight="600"'));
    y += LINE;
    for (const { row, comparisons } of results) {
      for (const comparison of comparisons) {
        const { label, ratio, target } = comparison;
        if (target === undefined) continue;
        const color = met(comparison) ? COLORS.met : COLORS.missed;
        marks.push(
          text(28, y, row.name),
          text(140, y, `against ${label}`, faint),
          line(xOf(target), y, xOf(ratio), y, color, 2),
          targetMark(xOf(target), y),
          ratioMark(xOf(ratio), y, color),
          text(PLOT_RIGHT + 56, y, `${formatNumber(ratio)}×`, `text-anchor="end" fill="${color}" font-weight="600"`),
          text(WIDTH - 16, y, `${target}×`, `text-anchor="end" ${faint}`),
        );
        y += LINE;
      }
    }
    y += LINE / 2;
  }
  const height = Math.ceil(y);
  const grid = TICKS.flatMap((tick) => [
    line(xOf(tick), TOP - 8, xOf(tick), height - 14, tick === 1 ? COLORS.faint : COLORS.grid),
    text(xOf(tick), TOP - 20, `${tick}×`, `text-anchor="middle" ${faint}`),
  ]);
  const heading = [
    text(16, 20, "The peer's cost divided by bun-cmp's: further right is better", 'font-size="15" font-weight="600"'),
    targetMark(20, 42),
    text(28, 42, "target", faint),
    ratioMark(90, 42, COLORS.met),
    text(100, 42, "met", faint),
    ratioMark(146, 42, COLORS.missed),
    text(156, 42, "missed", faint),
    text(PLOT_RIGHT + 56, TOP - 20, "ratio", `text-anchor="end" ${faint}`),
    text(WIDTH - 16, TOP - 20, "target", `text-anchor="end" ${faint}`),
  ];
  const frame = `viewBox="0 0 ${WIDTH} ${height}" width="${WIDTH}" height="${height}"`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" ${frame} font-family="sans-serif" font-size="12" fill="${COLORS.ink}">`,
    "<title>Benchmark ratios beside their targets</title>",
    `<rect width="${WIDTH}" height="${height}" fill="#fff"/>`,
    ...heading,
    ...grid,
    ...marks,
    "</svg>\n",
  ].join("\n");
}
