import { expose } from "comlink";

expose((value: unknown) => value);
