/** The version in package.json, which the build puts in. */
declare const PITSTOP_VERSION: string;
