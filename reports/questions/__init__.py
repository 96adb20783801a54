"""The user's questions, and both schools' answers. docs/questions.md describes them.

`parsing` reads a question, and `answers` hands it to `of_parameters`, `of_columns` or `of_terms`. Those take what each
school knows of the parameters from `sides`. The mathematics is in `mle_reference.hypotheses` and
`ppl_models.summaries`.
"""
