"""What the regressions need besides their own equations.

    family, glm             a regression's log-likelihood, from the distribution of one row
    maximum, solvers        Newton's method and gradient descent on it, their stopping rules, and the record of a fit
    logit, logit_fit        the logistic family, and its fits and profiles
    sgd, sgd_kernel         its stochastic gradient descent
    separation, limits      whether its maximum exists, and what has a limit if not
    firth                   its penalised likelihood

Only the first two lines serve any family.
"""
