"""The result of a comparison, as typed records. With `answer_records`, this is the one declaration of result.json.

None stands for a number that does not exist. docs/run-folder.md says what each field means.
"""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from reports.core.answer_records import Answer, ArmsSummary, Independence, Rate, RegressionSummary
from reports.core.json_numbers import Count, Number, Size
from reports.core.request import SavedRequest

FORMAT = 2  # of a run folder
STUDY_FORMAT = 1

type Verdict = Literal["agree", "differ", "no-mle", "no-posterior", "unreliable"]
type Quote = Literal["either", "confidence", "credible", "firth", "robust", "both", "neither"]
type Alternative = Literal["firth", "smoothed", "reml"]  # frequentist estimates that stand beside the MLE
type Ends = tuple[float | None, float | None]

GROUP_EFFECT = "group"  # the derived rows group[level]
ALTERNATIVE_LABELS: dict[Alternative, str] = {"firth": "Firth", "smoothed": "smoothed", "reml": "REML"}


class Finding(Struct, frozen=True):
    """Something about the data or the fits that the user must know. docs/reference.md lists the codes."""

    code: str
    message: str


class Advice(Struct, frozen=True):
    """Which interval to quote, and why."""

    quote: Quote
    reason: str


class ParameterRow(Struct, frozen=True):
    """Both sides' numbers for one parameter."""

    name: str
    mle: Number | None
    se: Size | None
    ci_low: Number | None
    ci_high: Number | None
    ci_method: str | None
    prior: str | None
    map: Number | None
    mean: Number | None
    sd: Size | None
    cri_low: Number | None
    cri_high: Number | None
    prior_pull: Number | None
    averaging: Number | None
    mcse: Size | None
    mcse_sd: Size | None
    mcse_low: Size | None
    mcse_high: Size | None
    r_hat: Number | None
    ess_bulk: Size | None
    ess_tail: Size | None
    firth: Number | None = None
    smoothed: Number | None = None
    reml: Number | None = None
    p_value: Number | None = None
    prob_positive: Number | None = None
    prior_sensitivity: Number | None = None
    likelihood_sensitivity: Number | None = None
    peak_low: Number | None = None
    peak_high: Number | None = None
    robust_se: Size | None = None
    robust_low: Number | None = None
    robust_high: Number | None = None
    bootstrap_low: Number | None = None
    bootstrap_high: Number | None = None
    mle_without: Number | None = None  # the influential rows

    def alternative(self, name: Alternative) -> float | None:
        return getattr(self, name)


class DerivedRow(Struct, frozen=True):
    """Both sides' numbers for a function of the parameters, such as an odds ratio."""

    name: str
    mle: Number | None
    ci_low: Number | None
    ci_high: Number | None
    median: Number | None
    cri_low: Number | None
    cri_high: Number | None
    prob_positive: Number | None = None
    firth: Number | None = None  # of a ratio, when there is no MLE
    is_ratio: bool = False  # so that 1, and not 0, means no effect
    coefficient: str | None = None  # the parameter that it is the exponential of, if it is
    robust_low: Number | None = None
    robust_high: Number | None = None
    bootstrap_low: Number | None = None
    bootstrap_high: Number | None = None


type Row = ParameterRow | DerivedRow


class RowCounts(Struct, frozen=True):
    read: Count
    used: Count
    observations: Count
    dropped: dict[str, Count]
    digest: str


class Optimum(Struct, frozen=True):
    """A local maximum of the likelihood, and how many starts reached it."""

    log_likelihood: Number | None
    starts: Count


class SolverSummary(Struct, frozen=True, kw_only=True):
    """How the maximum was found."""

    solver: str = "closed-form"
    converged: bool = True
    iterations: Count = 0
    gradient_norm: Number | None = None
    distance: Number | None = None  # from the optimum that Newton's method found, in standard errors
    stopped_at: list[Number | None] | None = None  # the coefficients, if --learning-rate or --epochs was given
    loss: Number | None = None  # the mean log loss there
    updates: Count | None = None  # made on the way there
    starts: Count | None = None
    discarded: Count | None = None
    optima: list[Optimum] | None = None  # the best first

    @property
    def searches(self) -> bool:
        """Whether the solver looks for the best of several local maxima, with no other solver to check it."""
        return self.starts is not None


class Candidate(Struct, frozen=True):
    """One of the numbers of components that BIC chose among."""

    components: Count
    log_likelihood: Number | None
    free_parameters: Count | None
    bic: Number | None
    excluded: str | None  # why it has no BIC: "too-large", or the code of a finding


class FrequentistSummary(SolverSummary, frozen=True, kw_only=True):
    exists: bool
    log_likelihood: Number | None
    free_parameters: Count
    aic: Number | None
    bic: Number | None
    training_errors: Count | None = None


class BayesianSummary(Struct, frozen=True):
    """How the posterior was sampled. The first four fields are None if it is improper."""

    sampler: str | None
    chains: Count | None
    draws: Count | None
    divergences: Count | None
    acceptance: Number | None = None
    pareto_k: Number | None = None
    thinning: Count | None = None
    gradients_per_draw: Number | None = None
    target_accept: Number | None = None
    attempts: list[str] = []
    map_gradient: Number | None = None
    other_modes: list[Number] = []


class RobustSummary(Struct, frozen=True):
    """How the robust intervals were made."""

    df: Size  # of the sandwich's t intervals
    clusters: Count | None
    draws: Count | None  # of the Bayesian bootstrap
    only_for_formula: bool = False  # whether all that is known against the model is the shape of its mean


class LeaveOneOut(Struct, frozen=True):
    """`pareto_k` and `lines` have an entry for each of the `rows` that were computed exactly."""

    elpd: Number | None
    se: Number | None
    p: Number | None
    looic: Number | None
    bits_per_row: Number | None
    aic_bits_per_row: Number | None
    threshold: Number
    bad: Count
    rows: Count
    subsampled: bool
    subsampling_se: Number | None
    pareto_k: list[Number | None]
    lines: list[int]


class Result(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A field that has its default is left out of result.json."""

    format: int
    model: str
    subject: str
    request: SavedRequest
    rows: RowCounts
    verdict: Verdict | None
    advice: Advice | None = None  # None only until the run is judged, and in a result saved by release 0.1
    parameters: Annotated[list[ParameterRow], Meta(min_length=1)]
    derived: list[DerivedRow]
    answers: list[Answer] = []
    regression: RegressionSummary | None = None
    arms: ArmsSummary | None = None
    rates: list[Rate] = []
    labels: dict[str, str] = {}  # what the page calls a parameter or a derived row, if not by its name
    statements: list[str]
    frequentist: FrequentistSummary
    bayesian: BayesianSummary | None
    event: str | None = None
    independence: Independence | None = None
    robust: RobustSummary | None = None
    influential_rows: list[int] = []
    candidates: list[Candidate] = []
    findings: list[Finding]
    misfit: str | UnsetType | None = UNSET  # the message of that finding
    versions: dict[str, str]
    # These are filled in when the run is saved.
    loo: LeaveOneOut | UnsetType | None = UNSET
    files: list[str] | UnsetType = UNSET
    fingerprint: str | UnsetType = UNSET
    posterior_fingerprint: str | UnsetType = UNSET

    @property
    def sample_size(self) -> int:
        """The number of observations or, where a row is an arm's total, of trials."""
        return sum(arm.rate.size for arm in self.arms.arms) if self.arms else self.rows.observations

    def has_finding(self, code: str) -> bool:
        return any(finding.code == code for finding in self.findings)

    def to_json(self) -> dict[str, Any]:
        return msgspec.to_builtins(self) | {"request": self.request.to_json()}

    @classmethod
    def from_json(cls, saved: Any) -> "Result":
        """Raises msgspec.ValidationError unless every field has its declared type."""
        return msgspec.convert(saved, cls)
