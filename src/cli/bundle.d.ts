/** The command's bundle holds the bytes of these files. */
declare module '*.wasm' {
  const bytes: Uint8Array;
  export default bytes;
}
