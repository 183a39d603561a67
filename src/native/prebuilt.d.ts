declare module "*/libbun_cmp.so" {
  const path: string;
  export default path;
}

declare module "*/libbun_cmp.dylib" {
  const path: string;
  export default path;
}

declare module "*/bun_cmp.dll" {
  const path: string;
  export default path;
}
