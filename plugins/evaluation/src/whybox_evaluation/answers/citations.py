"""The sources of the methods of an evaluation and of a robustness test."""

from __future__ import annotations

from whybox.questions import Citation

CITATIONS = (
    Citation(
        r"the TIDE method",
        "Bolya et al. 2020",
        "Bolya D, Foley S, Hays J, Hoffman J (2020). TIDE: a general toolbox for identifying object detection errors. "
        "European Conference on Computer Vision (ECCV), 558–573.",
    ),
    Citation(
        r"Average precision \(AP\)",
        "Everingham et al. 2015",
        "Everingham M, Eslami SMA, Van Gool L, Williams CKI, Winn J, Zisserman A (2015). The PASCAL Visual Object "
        "Classes challenge: a retrospective. International Journal of Computer Vision 111, 98–136.",
    ),
    Citation(
        r"mAP \.50:\.95",
        "Lin et al. 2014",
        "Lin TY, Maire M, Belongie S, et al. (2014). Microsoft COCO: common objects in context. European Conference "
        "on Computer Vision (ECCV), 740–755.",
    ),
    Citation(r"Kish's", "Kish 1965", "Kish L (1965). Survey Sampling. Wiley, New York."),
    Citation(
        r"Newcombe's",
        "Newcombe 1998",
        "Newcombe RG (1998). Interval estimation for the difference between independent proportions: comparison of "
        "eleven methods. Statistics in Medicine 17, 873–890.",
    ),
)
