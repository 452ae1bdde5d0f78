const { DefinePlugin } = require('@rspack/core');
const { version } = require('../package.json');

module.exports = {
  plugins: [
    new DefinePlugin({
      PITSTOP_VERSION: JSON.stringify(version),
      // web-tree-sitter reads this, and the bundle would otherwise hold the path of the build folder.
      'import.meta.url': '""'
    })
  ],
  module: { rules: [{ test: /\.py$/, type: 'asset/source' }] }
};
