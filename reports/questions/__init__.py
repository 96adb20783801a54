"""The user's questions, and both schools' answers. docs/questions.md describes them.

`parsing` reads a question, and `answers` hands it to the file for its kind:

    of_parameters   an expression or a hypothesis; `choice_of_pivot` finds its test, and `of_point` its Bayes factor
    of_columns      `means` and `effect` of a regression's predictor; `averager` finds the means
    of_terms        `terms` of a formula
    of_groups       `means` and `effect` of a multilevel model's groups
    of_arms         all three, for the arms of an experiment

Those take what each school knows of the parameters from `sides`. `arrival` answers a hypothesis again as rows arrive.
The mathematics is in `mle_reference.hypotheses` and `ppl_models.summaries`.
"""
