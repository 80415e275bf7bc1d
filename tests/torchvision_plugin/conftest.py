import pytest

import whybox
from support.torchvision_models import KINDS, small_detector


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param


@pytest.fixture
def module(kind):
    return small_detector(kind)


@pytest.fixture
def model(module):
    return whybox.load_model(module, device="cpu")
