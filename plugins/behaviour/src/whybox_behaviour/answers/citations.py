"""The sources of the methods behind the read-outs."""

from __future__ import annotations

from whybox.questions import Citation

CITATIONS = (
    Citation(
        r"prediction-powered inference",
        "Angelopoulos et al. 2023",
        "Angelopoulos AN, Bates S, Fannjiang C, Jordan MI, Zrnic T (2023). Prediction-powered inference. Science 382, "
        "669–674.",
    ),
    Citation(
        r"Bland and Altman",
        "Bland and Altman 1986",
        "Bland JM, Altman DG (1986). Statistical methods for assessing agreement between two methods of clinical "
        "measurement. The Lancet 327, 307–310.",
    ),
    Citation(
        r"Cohen's kappa",
        "Cohen 1960",
        "Cohen J (1960). A coefficient of agreement for nominal scales. Educational and Psychological Measurement 20, "
        "37–46.",
    ),
    Citation(
        r"Kaplan[-–]Meier",
        "Kaplan and Meier 1958",
        "Kaplan EL, Meier P (1958). Nonparametric estimation from incomplete observations. Journal of the American "
        "Statistical Association 53, 457–481.",
    ),
    Citation(
        r"log-rank",
        "Mantel 1966",
        "Mantel N (1966). Evaluation of survival data and two new rank order statistics arising in its consideration. "
        "Cancer Chemotherapy Reports 50, 163–170.",
    ),
    Citation(
        r"sequential Poisson",
        "Ohlsson 1998",
        "Ohlsson E (1998). Sequential Poisson sampling. Journal of Official Statistics 14, 149–162.",
    ),
    Citation(
        r"statsmodels \d",
        "Seabold and Perktold 2010",
        "Seabold S, Perktold J (2010). Statsmodels: econometric and statistical modeling with Python. Proceedings of "
        "the 9th Python in Science Conference, 92–96.",
    ),
)
