"""Known changes to phantoms, whose clean image and noise are both known."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from quietscan.evaluation.inspection import lesions
from quietscan.evaluation.inspection.findings import Estimate, judged
from quietscan.evaluation.inspection.series import Unfit, inspect_series
from quietscan.evaluation.inspection.slice_pair import SlicePair
from quietscan.io.scan import Place, Slice
from quietscan.physics.phantoms.patient import phantom

SIZE, MM = 256, 0.7
ROWS, COLUMNS = (np.indices((SIZE, SIZE)) - (SIZE - 1) / 2) * MM
RADIUS = np.hypot(ROWS, COLUMNS)
FREQUENCIES = np.hypot(*np.meshgrid(*[np.fft.fftfreq(SIZE, MM)] * 2))
KERNELS = {"smooth": 0.2, "sharp": 0.8}  # per mm, where the ramp is bent down


def blurred(hu, sigma_mm):
    return np.fft.ifft2(ndimage.fourier_gaussian(np.fft.fft2(hu), sigma_mm / MM)).real


def noise(deviation, kernel="smooth", seed=0):
    white = np.fft.fft2(np.random.default_rng(seed).standard_normal((SIZE, SIZE)))
    grain = np.fft.ifft2(
        white * (FREQUENCIES * np.exp(-((FREQUENCIES / KERNELS[kernel]) ** 2))) ** 0.5
    )
    return grain.real * deviation / grain.real.std()


def body(organ=55):
    """An organ in fat, in air."""
    return blurred(np.select([RADIUS < 55, RADIUS < 75], [organ, -100], -1000), 0.4)


def vessels(contrast):
    trunk = (abs(COLUMNS) < 1.2) & (abs(ROWS) < 20)
    branch = (abs(ROWS - COLUMNS) < 1.5) & (COLUMNS > 0) & (COLUMNS < 15)
    return blurred(contrast * (trunk | branch), 0.4)


@cache
def chest():
    made = phantom("chest", 3, 1)
    return made.hu[0], made.pixel_mm


def findings(before, after, mm=MM, network=None):
    place = Place(0, before.shape, (mm, mm))
    slices = Slice.of(place, before), Slice.of(place, after)
    return {f.check: f for f in inspect_series(lambda _: slices, 1, mm, network=network).findings}


def objections(*args, **more):
    return {c: f.outcome for c, f in findings(*args, **more).items() if f.outcome != "passed"}


@given(st.floats(5, 40), st.sampled_from([*KERNELS]), st.floats(0, 0.9), st.integers(0, 999))
def test_a_result_that_only_lost_noise_passes(deviation, kernel, left, seed):
    clean, added = body() + vessels(100), noise(deviation, kernel, seed)
    assert objections(clean + added, clean + left * added) == {}


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_second_scan_with_noise_of_its_own_passes(kernel):
    assert objections(body() + noise(30, kernel), body() + noise(15, kernel, seed=1)) == {}


@pytest.mark.parametrize("kernel", KERNELS)
def test_noise_and_its_spectrum_are_those_that_were_added(kernel):
    found = findings(body() + noise(30, kernel), body() + noise(12, kernel, 1))["noise"].figures
    assert (found["before_hu"], found["after_hu"]) == pytest.approx((30, 12), rel=0.08)
    at = np.array(found["frequencies_per_mm"])
    true = FREQUENCIES * np.exp(-((FREQUENCIES / KERNELS[kernel]) ** 2))
    nps = 30**2 * MM**2 / true.mean() * at * np.exp(-((at / KERNELS[kernel]) ** 2))
    assert found["mean_frequency_before"] == pytest.approx(nps @ at / nps.sum(), rel=0.1)
    assert at @ found["nps_before"] == pytest.approx(at @ nps, rel=0.15)


def test_swapped_scans_are_flagged():
    assert "swapped" in findings(body() + noise(10), body() + noise(20))["noise"].text


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("sigma_mm", [0.35, 1.0])
def test_a_blur_is_flagged_with_its_transfer_and_is_no_shift(sigma_mm, kernel):
    before = body() + noise(15, kernel)
    found = findings(before, blurred(before, sigma_mm))
    assert (found["sharpness"].outcome, found["shift"].outcome) == ("flagged", "passed")
    transfer = np.exp(-2 * (np.pi * sigma_mm * found["sharpness"].figures["frequency_per_mm"]) ** 2)
    for edges in ("strong", "faint"):
        kept = found["sharpness"].figures["edges"][edges]["kept"]
        assert kept == pytest.approx(transfer, abs=0.06)


def test_a_blur_of_faint_edges_alone_is_flagged():
    before = body() + noise(15)
    after = np.where(RADIUS < 65, blurred(before, 0.8), before)
    edges = findings(before, after)["sharpness"].figures["edges"]
    assert (edges["strong"]["outcome"], edges["faint"]["outcome"]) == ("passed", "flagged")


def test_noise_at_faint_edges_is_not_taken_for_their_detail():
    place, clean = Place(0, (SIZE, SIZE)), body()
    pairs = [(Slice.of(place, clean + noise(25, seed=n)), Slice.of(place, clean)) for n in range(6)]
    sharpness = inspect_series(pairs.__getitem__, 6, MM).findings[2]
    assert sharpness.figures["edges"]["faint"]["kept"] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    ("where", "shifted"),
    [
        (RADIUS < 999, {"fat", "soft tissue"}),
        (RADIUS < 55, {"soft tissue"}),
        (RADIUS > 55, {"fat"}),
    ],
)
def test_a_shift_is_flagged_in_its_tissue(where, shifted):
    found = findings(body() + noise(25), body() + noise(10) + 10 * where)
    assert [check for check, f in found.items() if f.outcome != "passed"] == ["shift"]
    for tissue in ("fat", "soft tissue"):
        measured = found["shift"].figures["tissues"][tissue]["shift_hu"]
        assert measured == pytest.approx(10 * (tissue in shifted), abs=1)


def test_a_shift_of_one_region_is_flagged_though_the_mean_hides_it():
    found = findings(body() + noise(20), body() + noise(10) + 10 * (RADIUS < 25))["shift"]
    assert found.figures["tissues"]["soft tissue"]["outcome"] == "passed"
    assert found.outcome == "flagged"
    assert found.figures["region"]["shift_hu"] == pytest.approx(10, abs=1.5)


@pytest.mark.parametrize("kernel", KERNELS)
def test_an_organ_on_the_border_of_two_classes_shows_no_shift(kernel):
    """Classed by their own smoothed value, its two halves would shift by 6 HU or more."""
    found = findings(body(100) + noise(40, kernel), body(100))["shift"]
    assert found.outcome == "passed"
    for tissue in ("soft tissue", "enhanced tissue or marrow"):
        assert abs(found.figures["tissues"][tissue]["shift_hu"]) < 2


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("added", [False, True])
def test_erased_or_invented_vessels_are_flagged_where_they_lie(added, kernel):
    before, after = body() + noise(20, kernel), body() + noise(8, kernel)
    found = findings(before + vessels(100) * (not added), after + vessels(100) * added)["anatomy"]
    spot = found.figures["clearest"][0]
    assert (found.outcome, spot["added"]) == ("flagged", added)
    assert spot["left"] < SIZE / 2 < spot["left"] + spot["width"]
    assert 90 < spot["top"] < spot["top"] + spot["height"] < 166


def test_many_faint_lung_vessels_are_flagged_together():
    clean, mm = chest()
    rng = np.random.default_rng(0)
    grain = 15 * rng.standard_normal(clean.shape)
    dots = ndimage.gaussian_filter(400.0 * (rng.random(clean.shape) < 0.01), 1) * (clean < -700)
    assert objections(clean + dots + grain, clean + dots, mm) == {}
    found = findings(clean + dots + grain, clean, mm)["anatomy"]
    assert found.figures["lung_vessels_faded"] and found.outcome == "flagged"


@pytest.mark.parametrize("left", [0, 0.5])
def test_noise_cut_off_in_the_lung_is_no_shift(left):
    clean, mm = chest()
    grain = 200 * np.random.default_rng(0).standard_normal(clean.shape)
    before, after = (np.maximum(clean + share * grain, -1024) for share in (1, left))
    lung = findings(before, after, mm)["shift"].figures["tissues"]["lung"]
    assert lung["outcome"] == "not measured" and 4 < -lung["shift_hu"] < lung["margin_hu"]


def test_locally_stronger_noise_is_not_anatomy():
    added = noise(15) * (1 + 3 * np.exp(-((ROWS / 15) ** 2)))
    assert objections(body() + added, body()) == {}


@pytest.mark.parametrize("paddings", [(-3024, -3024), (-2048, -1000), (-1024, -1000)])
def test_padding_that_cuts_through_the_body_changes_nothing(paddings):
    clean, outside = np.roll(body(), 40, axis=1), RADIUS > SIZE * MM / 2
    before, after = clean + noise(20), clean + noise(10)
    before[outside], after[outside] = paddings
    assert objections(before, after) == {}
    soft = np.where(outside, paddings[1], blurred(np.where(outside, clean, before), 0.4))
    assert findings(before, soft)["sharpness"].outcome == "flagged"


def test_metal_that_the_result_clips_is_left_out():
    clean = body() + blurred(25000.0 * (np.hypot(ROWS - 20, COLUMNS) < 4), 0.4).clip(0)
    assert objections(clean + noise(20), np.minimum(clean + noise(10), 2000)) == {}


@pytest.mark.parametrize("level", [-1000, -850])
def test_without_tissue_nothing_is_measured(level):
    found = objections(level + noise(10), level + noise(5))
    assert [*found.values()] == ["not measured"] * 4


def test_without_edges_sharpness_is_not_measured():
    assert objections(noise(40), noise(20)) == {"sharpness": "not measured"}


@settings(max_examples=20)
@given(st.integers(1, 70), st.integers(1, 70), st.floats(0.1, 6), st.sampled_from([0, 0.5]))
def test_any_size_gives_findings(height, width, mm, left):
    clean, added = (image[100 : 100 + height, :width] for image in (body(), noise(10)))
    found = findings(clean + added, clean + left * added, mm, lambda one: one.stored)
    assert len(found) == 5 and all("nan" not in str(f.figures) for f in found.values())


def test_identical_and_unrelated_scans_are_refused():
    with pytest.raises(Unfit, match="are identical"):
        findings(body(), body())
    with pytest.raises(Unfit, match="same anatomy"):
        findings(chest()[0], chest()[0][::-1])


@pytest.mark.parametrize(("gain", "outcome"), [(1, "passed"), (0.5, "flagged")])
def test_lesions_keep_what_a_known_network_leaves(gain, outcome):
    clean, mm = chest()
    grain = 10 * np.random.default_rng(0).standard_normal(clean.shape)

    def network(one):
        return clean + gain * (one.stored - clean) - grain / 4

    found = findings(clean + grain, clean + (gain - 1 / 4) * grain, mm, network)["lesions"]
    assert found.outcome == outcome
    assert [row["kept"] for row in found.figures["lesions"]] == pytest.approx([gain] * 3, abs=1e-3)
    other = findings(clean + grain, clean, mm, network)["lesions"]
    assert other.outcome == "not measured" and "not this network's output" in other.text


def test_a_lesion_that_seems_to_fade_is_not_passed_over_for_its_wide_margin():
    steady, wild = np.array([[0.05] * 40, [1] * 40]), np.array([[1.4, -0.6] * 20, [1] * 40])
    contrasts = dict(zip(lesions.LESIONS, (steady, wild, steady), strict=True))
    found = lesions.finding([lesions.Trial(contrasts, 0)], 1)
    assert found.outcome == "not measured" and "over 30%, but not surely" in found.text
    assert len(found.figures["lesions"]) == 2 and len(found.figures["not_measured"]) == 1


@given(st.floats(0, 30))
def test_extremes_are_those_of_scipy(mm):
    one = Slice.of(Place(0, (40, 25)), noise(10)[:40, :25])
    pair = SlicePair(one, one, MM)
    for pick, scipy in ((np.minimum, ndimage.minimum_filter), (np.maximum, ndimage.maximum_filter)):
        expected = scipy(one.hu, pair.pixels(mm), mode="constant")
        np.testing.assert_array_equal(pair.extreme(pick, one.hu, mm), expected)


@given(st.floats(-3, 3), st.floats(0, 3))
def test_no_outcome_is_given_that_the_margin_leaves_open(value, margin):
    outcome = judged(Estimate(value, margin), limit=1)
    assert outcome != "passed" or abs(value) + margin < 2
    assert outcome != "flagged" or abs(value) - margin > 0.5
