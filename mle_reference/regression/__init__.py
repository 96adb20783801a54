"""What the regressions need besides their own equations.

    family, glm             a regression's log-likelihood, from the distribution of one row
    maximum, solvers        Newton's method and gradient descent on it, their stopping rules, and the record of a fit
    separation, limits      whether its maximum exists, and what has a limit if not
    limit_fit               the fit and the profiles in that limit
    firth…                  its penalised likelihood, whose maximum always exists

Those serve any family. The rest are particular to one:

    logit…, sgd…            logistic regression, and its adaptive stochastic gradient descent
    plain_descent           its gradient descent and SGD at a fixed learning rate
    log_rate…               Poisson regression
    multinomial…            softmax regression, which has several linear predictors in each row
"""
