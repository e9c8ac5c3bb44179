"""The works that a methods paragraph may cite, each by the pattern of its mention."""

REFERENCES = {
    r"regression trees|classification trees|[Ff]orests that": (
        "Breiman, L. (2001). Random forests. Machine Learning 45, 5–32."
    ),
    r"Fania et al": (
        "Fania, A. et al. (2024). Machine learning and XAI approaches highlight the strong connection between O3 and "
        "NO2 pollutants and Alzheimer's disease. Scientific Reports 14, 5385."
    ),
    r"bisquare kernel of": (
        "Fotheringham, A. S., Brunsdon, C. and Charlton, M. (2002). Geographically Weighted Regression: The Analysis "
        "of Spatially Varying Relationships. Wiley."
    ),
    r"Georganos and Kalogirou": (
        "Georganos, S. and Kalogirou, S. (2022). A forest of forests: a spatially weighted and computationally "
        "efficient formulation of geographical random forests. ISPRS International Journal of Geo-Information 11, 471."
    ),
    r"extremely randomised": (
        "Geurts, P., Ernst, D. and Wehenkel, L. (2006). Extremely randomized trees. Machine Learning 63, 3–42."
    ),
    r"Kursa and Rudnicki": (
        "Kursa, M. B. and Rudnicki, W. R. (2010). Feature selection with the Boruta package. Journal of Statistical "
        "Software 36(11), 1–13."
    ),
    r"Lei et al": (
        "Lei, J., G'Sell, M., Rinaldo, A., Tibshirani, R. J. and Wasserman, L. (2018). Distribution-free predictive "
        "inference for regression. Journal of the American Statistical Association 113, 1094–1111."
    ),
    r"Li 2024": (
        "Li, Z. (2024). GeoShapley: a game theory approach to measuring spatial effects in machine learning models. "
        "Annals of the American Association of Geographers 114, 1365–1385."
    ),
    r"Linnenbrink et al": (
        "Linnenbrink, J., Milà, C., Ludwig, M. and Meyer, H. (2024). kNNDM CV: k-fold nearest-neighbour distance "
        "matching cross-validation for map accuracy estimation. Geoscientific Model Development 17, 5897–5912."
    ),
    r"Lundberg and Lee": (
        "Lundberg, S. M. and Lee, S.-I. (2017). A unified approach to interpreting model predictions. Advances in "
        "Neural Information Processing Systems 30, 4765–4774."
    ),
    r"path-dependent": (
        "Lundberg, S. M. et al. (2020). From local explanations to global understanding with explainable AI for "
        "trees. Nature Machine Intelligence 2, 56–67."
    ),
    r"Meyer and Pebesma": (
        "Meyer, H. and Pebesma, E. (2021). Predicting into unknown space? Estimating the area of applicability of "
        "spatial prediction models. Methods in Ecology and Evolution 12, 1620–1633."
    ),
    r"Saltelli et al": (
        "Saltelli, A. et al. (2010). Variance based sensitivity analysis of model output. Design and estimator for "
        "the total sensitivity index. Computer Physics Communications 181, 259–270."
    ),
    r"Stadtler": (
        "Stadtler, S., Betancourt, C. and Roscher, R. (2022). Explainable machine learning reveals capabilities, "
        "redundancy, and limitations of a geospatial air quality benchmark dataset. Machine Learning and Knowledge "
        "Extraction 4, 150–171."
    ),
    r"Venkatraman Jagatha": (
        "Venkatraman Jagatha, J., Schneider, C. and Sauter, T. (2024). Parsimonious random-forest-based land-use "
        "regression model using particulate matter sensors in Berlin, Germany. Sensors 24, 4193."
    ),
    r"Vovk": (
        "Vovk, V. (2012). Conditional validity of inductive conformal predictors. Proceedings of Machine Learning "
        "Research 25, 475–490."
    ),
}
