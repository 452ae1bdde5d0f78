/** The command's bundle holds the bytes of these files. */
declare module '*.wasm' {
  const bytes: Uint8Array;
  export default bytes;
}

/** The version in package.json, which the build puts in. */
declare const PITSTOP_VERSION: string;
