import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    languageOptions: {
      globals: { ...globals.browser, L: "readonly", Plotly: "readonly", React: "readonly", dash_clientside: "readonly" },
    },
    rules: {
      eqeqeq: "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-shadow": "error",
      "no-restricted-syntax": [
        "error",
        { selector: "MemberExpression[property.name=/^_full/]", message: "This field is private to plotly." },
        { selector: "AssignmentExpression[left.object.name='window']", message: "Leave the browser's globals as they are." },
      ],
    },
  },
];
