// A Promptfoo provider that calls nothing: it hands back the answer, or the error, saved in the row.
module.exports = class SavedAnswer {
  id() {
    return "saved-answer";
  }

  async callApi(_prompt, { vars }) {
    return vars.error ? { error: `transport: ${vars.error}` } : { output: vars.output };
  }
};
