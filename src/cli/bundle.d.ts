/** The build copies these files, and gives their paths from the command's entry point. */
declare module '*.wasm' {
  const path: string;
  export default path;
}
