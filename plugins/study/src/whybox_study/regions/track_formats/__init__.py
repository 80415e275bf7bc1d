"""The files of DeepLabCut and SLEAP. A reader takes only the frames that are asked for, and judges no point."""
