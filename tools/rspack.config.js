const { DefinePlugin } = require('@rspack/core');

module.exports = {
  // web-tree-sitter reads this, and the bundle would otherwise hold the path of the build folder.
  plugins: [new DefinePlugin({ 'import.meta.url': '""' })],
  module: { rules: [{ test: /\.py$/, type: 'asset/source' }] }
};
