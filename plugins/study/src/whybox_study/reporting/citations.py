"""The sources of the methods that a run may have used."""

from __future__ import annotations

from whybox.questions import Citation

CITATIONS = (
    Citation(
        r"occlusion (analysis|maps)",
        "Zeiler and Fergus 2014",
        "Zeiler MD, Fergus R (2014). Visualizing and understanding convolutional networks. European Conference on "
        "Computer Vision (ECCV), 818–833.",
    ),
    Citation(
        r"Shapley values",
        "Shapley 1953",
        "Shapley LS (1953). A value for n-person games. In: Kuhn HW, Tucker AW (eds), Contributions to the Theory of "
        "Games II, 307–317. Princeton University Press.",
    ),
    Citation(
        r"computed gradcam maps",
        "Selvaraju et al. 2017",
        "Selvaraju RR, Cogswell M, Das A, Vedantam R, Parikh D, Batra D (2017). Grad-CAM: visual explanations from "
        "deep networks via gradient-based localization. IEEE International Conference on Computer Vision (ICCV), "
        "618–626.",
    ),
    Citation(
        r"computed gradcam\+\+ maps",
        "Chattopadhay et al. 2018",
        "Chattopadhay A, Sarkar A, Howlader P, Balasubramanian VN (2018). Grad-CAM++: generalized gradient-based "
        "visual explanations for deep convolutional networks. IEEE Winter Conference on Applications of Computer "
        "Vision (WACV), 839–847.",
    ),
    Citation(
        r"computed drise maps",
        "Petsiuk et al. 2021",
        "Petsiuk V, Jain R, Manjunatha V, Morariu VI, Mehra A, Ordonez V, Saenko K (2021). Black-box explanation of "
        "object detectors via saliency maps. IEEE/CVF Conference on Computer Vision and Pattern Recognition (CVPR), "
        "11443–11452.",
    ),
    Citation(
        r"computed eigencam maps",
        "Muhammad and Yeasin 2020",
        "Muhammad MB, Yeasin M (2020). Eigen-CAM: class activation map using principal components. International "
        "Joint Conference on Neural Networks (IJCNN).",
    ),
    Citation(
        r"computed hirescam maps",
        "Draelos and Carin 2020",
        "Draelos RL, Carin L (2020). Use HiResCAM instead of Grad-CAM for faithful explanations of convolutional "
        "neural networks. arXiv:2011.08891.",
    ),
    Citation(
        r"computed integrated-gradients maps",
        "Sundararajan et al. 2017",
        "Sundararajan M, Taly A, Yan Q (2017). Axiomatic attribution for deep networks. International Conference on "
        "Machine Learning (ICML), 3319–3328.",
    ),
    Citation(
        r"computed layercam maps",
        "Jiang et al. 2021",
        "Jiang PT, Zhang CB, Hou Q, Cheng MM, Wei Y (2021). LayerCAM: exploring hierarchical class activation maps "
        "for localization. IEEE Transactions on Image Processing 30, 5875–5888.",
    ),
    Citation(
        r"computed odam maps",
        "Zhao and Chan 2023",
        "Zhao C, Chan AB (2023). ODAM: gradient-based instance-specific visual explanations for object detection. "
        "International Conference on Learning Representations (ICLR).",
    ),
    Citation(
        r"computed smoothgrad maps",
        "Smilkov et al. 2017",
        "Smilkov D, Thorat N, Kim B, Viégas F, Wattenberg M (2017). SmoothGrad: removing noise by adding noise. "
        "arXiv:1706.03825.",
    ),
    Citation(
        r"computed ssgradcam maps",
        "Yamauchi and Ishikawa 2022",
        "Yamauchi T, Ishikawa M (2022). Spatial sensitive Grad-CAM: visual explanations for object detection by "
        "incorporating spatial sensitivity. IEEE International Conference on Image Processing (ICIP), 256–260.",
    ),
)
