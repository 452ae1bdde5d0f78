/** The bundler turns a Python file into its text. */
declare module '*.py' {
  const source: string;
  export default source;
}

/** The bundler puts in the version of `package.json`. */
declare const PITSTOP_VERSION: string;
