import cv2
import numpy as np
import pytest

from support.camera_moves import MOVES, NO_MOVES, filmed, lit, noisy, warp, with_lamp
from support.fly_maps import rim_of
from whybox_study.camera import moved

EVERYWHERE = np.ones((480, 640), bool)
PLAIN = np.full((480, 640, 3), 140, np.uint8)


@pytest.fixture(scope="module", params=[1, 2, 3], ids=["cloth", "nearly plain", "dark cloth"])
def video(request):
    return filmed(request.param)


@pytest.mark.parametrize("move", MOVES)
def test_every_move_of_a_real_arena_is_seen(video, move):
    arena, [(frame, floor), *_] = video
    assert moved(MOVES[move](frame), arena, MOVES[move](floor))


@pytest.mark.parametrize("change", NO_MOVES)
def test_light_and_noise_are_no_move(video, change):
    arena, [(frame, floor), *_] = video
    assert moved(NO_MOVES[change](frame), arena, floor) is None


def test_no_frame_of_a_fixed_camera_is_refused_even_if_the_animals_are_not_marked(video):
    arena, frames = video
    assert not any(moved(frame, arena, mask) for frame, floor in frames for mask in (floor, EVERYWHERE))


def test_a_turn_is_seen_that_leaves_the_rim_in_its_place(video):
    arena, [(frame, floor), *_] = video
    x, y, _ = rim_of(arena)
    turn = cv2.getRotationMatrix2D((float(x), float(y)), 20, 1)
    assert moved(cv2.warpAffine(frame, turn, (640, 480), borderMode=cv2.BORDER_REFLECT), arena, floor)


def test_another_arena_is_seen_and_so_is_a_zoom_in_dim_light(video):
    arena, [(frame, floor), *_] = video
    assert moved(frame, filmed(24)[0], floor)
    assert moved(lit(warp(zoom=1.03)(frame), gain=0.5), arena, floor)


def test_grey_pictures_do_as_well(video):
    arena, [(frame, floor), *_] = video
    assert moved(frame[..., 1], arena[..., 1], floor) is None
    assert "30 pixels" in moved(warp(shift=(18, 24))(frame[..., 1]), arena, floor)


@pytest.mark.parametrize("sigma", [0, 3, 12])
def test_a_plain_floor_is_no_move_whatever_its_noise_and_lamp(sigma):
    frame, arena = noisy(PLAIN, sigma, seed=1), noisy(PLAIN, sigma, seed=2)
    assert moved(with_lamp(frame), arena, EVERYWHERE) is None
    assert moved(lit(frame, gain=0.5), with_lamp(arena), EVERYWHERE) is None


def test_an_unmarked_animal_in_another_place_is_no_shift_of_a_plain_floor():
    frame, arena = (cv2.ellipse(PLAIN.copy(), (x, 240), (55, 25), 0, 0, 360, (40, 40, 40), -1) for x in (200, 400))
    assert moved(frame, arena, EVERYWHERE) is None


@pytest.mark.parametrize("zoom", [0.97, 1.03])
def test_the_rim_alone_shows_a_zoom(zoom):
    arena = cv2.circle(np.zeros_like(PLAIN), (320, 240), 210, (140, 140, 140), -1)
    assert moved(warp(zoom=zoom)(arena), arena, EVERYWHERE)
    assert moved(lit(arena, gain=0.5), arena, EVERYWHERE) is None


def test_a_shadow_on_a_third_of_the_floor_is_another_view():
    shade = np.clip(np.linspace(-0.2, 2, 640), 0.5, 1)[:, None]
    assert "unlike the empty arena" in moved((PLAIN * shade).astype(np.uint8), PLAIN, EVERYWHERE)


@pytest.mark.parametrize("shape", [(1, 1), (3, 2000), (40, 17), (1080, 1920)])
def test_any_size_and_no_open_floor(shape):
    frame = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    assert moved(frame, frame, np.ones(shape, bool)) is None
    assert moved(frame, 255 - frame, np.zeros(shape, bool)) is None
    assert "another size" in moved(frame, PLAIN, np.ones(shape, bool))
