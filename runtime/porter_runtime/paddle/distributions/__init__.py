"""`torch.distributions`."""

_FAMILIES = {
    "base": "distribution:Distribution independent:Independent",
    "continuous": """
        cauchy:Cauchy exponential:Exponential laplace:Laplace normal:Normal uniform:Uniform
    """,
    "gammas": "beta:Beta chi2:Chi2 dirichlet:Dirichlet fishersnedecor:FisherSnedecor gamma:Gamma studentT:StudentT",
    "discrete": """
        bernoulli:Bernoulli binomial:Binomial categorical:Categorical geometric:Geometric multinomial:Multinomial
        negative_binomial:NegativeBinomial one_hot_categorical:OneHotCategorical,OneHotCategoricalStraightThrough
        poisson:Poisson
    """,
    "multivariate": """
        lowrank_multivariate_normal:LowRankMultivariateNormal mixture_same_family:MixtureSameFamily
        multivariate_normal:MultivariateNormal
    """,
    "transformed": """
        gumbel:Gumbel half_cauchy:HalfCauchy half_normal:HalfNormal inverse_gamma:InverseGamma log_normal:LogNormal
        kumaraswamy:Kumaraswamy logistic_normal:LogisticNormal pareto:Pareto
        relaxed_bernoulli:RelaxedBernoulli relaxed_categorical:RelaxedOneHotCategorical
        transformed_distribution:TransformedDistribution weibull:Weibull
    """,
    "kl": "kl:kl_divergence,register_kl",
    "registry": "constraint_registry:biject_to,transform_to",
}
_EXPORTED = {"transforms": "distributions.transforms"} | {
    module: f"distributions.{family}:{names.replace(',', ' ')}"
    for family, entries in _FAMILIES.items()
    for module, names in (entry.split(":") for entry in entries.split())
}

PROVIDERS: dict[str, tuple[str, ...]] = {
    "torch.distributions": tuple(_EXPORTED.values()),
    **{f"torch.distributions.{module}": (provider,) for module, provider in _EXPORTED.items()},
    **{f"torch.distributions.{module}": (f"distributions.{module}",) for module in ("constraints", "utils")},
}
