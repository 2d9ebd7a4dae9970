// The scripts share one scope on the page. TypeScript sees them together, so it is the one to find unknown names.
module.exports = [
  require("@eslint/js").configs.recommended,
  {
    languageOptions: { sourceType: "script" },
    rules: {
      "no-undef": "off",
      "no-unused-vars": ["error", { vars: "local", argsIgnorePattern: "^_" }],
      eqeqeq: "error",
      "no-var": "error",
      "prefer-const": "error",
    },
  },
];
