import numpy as np
import pytest
import torch

from quietscan.data.opening import open_stack
from quietscan.data.photo_stack import PhotoStack
from quietscan.data.sinogram_stack import write_sinograms
from quietscan.data.stack import Item
from quietscan.physics.geometry import Geometry
from quietscan.physics.projections import Projections, beam_of
from quietscan.training.batches import Sampler
from quietscan.training.settings import Schedule
from tests.pairs import row

SCHEDULE = {"steps": 2, "batch": 4, "learning_rate": 1, "betas": (0, 0)}
SCHEDULE |= {"curve_points": 1, "checkpoint_every": 1}


def test_photographs_keep_their_colours_and_get_new_unclipped_noise(tmp_path):
    about = {"split": "train", "origin": "real", "source": "s", "patient": "p", "slice": 0}
    image = np.broadcast_to(np.uint8([0, 100, 255]), (9, 40, 3))
    PhotoStack.write(tmp_path, ["full"], [(Item(height=9, width=40, **about), [image])])
    sampler = Sampler(open_stack(tmp_path, 50), Schedule(patch=16, augment=True, **SCHEDULE), 0)
    first, second = sampler.batch(0), sampler.batch(1)
    assert torch.equal(
        first.clean, torch.tensor([0, 100, 255.0]).view(3, 1, 1).expand(4, 3, 16, 16)
    )
    assert (first.noisy - first.clean).std() == pytest.approx(50, rel=0.05)
    assert first.noisy.min() < 0 and first.noisy.max() > 255
    assert first.context.sigma.tolist() == pytest.approx([50 / 255] * 4)
    assert torch.equal(first.noisy, sampler.batch(0).noisy)
    assert not torch.equal(first.noisy, second.noisy)


def test_only_whole_images_come_with_projections_and_those_are_their_own(tmp_path):
    geometry = Geometry(size=32, views=96, detectors=96, pitch_mm=2.5, kernel="ramp")
    radius = np.hypot(*np.mgrid[:32, :32] - 15.5)

    def scan(index, pixel_mm):
        hu = np.where(radius < 12, 100.0 * index, -1000)
        full = beam_of(geometry, pixel_mm).project(torch.tensor((hu / 1000 + 1) * 0.0192)).float()
        both = torch.stack([1.1 * full, full])[:, None]
        images = Projections(both, geometry, (pixel_mm,) * 2).reconstruct(both)[:, 0].numpy()
        assert images[1][radius < 6].mean() == pytest.approx(100 * index, abs=10)
        return row(index=index, size=(32, 32), pixel_mm=pixel_mm), images, both[:, 0].numpy()

    write_sinograms(tmp_path, geometry, [scan(i, 2.0 + i % 2) for i in range(4)])
    batch = Sampler(open_stack(tmp_path), Schedule(**SCHEDULE), 0).batch(0)
    told = batch.context.projections
    for sinograms, images in ((told.sinograms, batch.noisy), (batch.clean_sinograms, batch.clean)):
        assert (told.reconstruct(sinograms).clamp_min(-1024) - images).abs().max() <= 0.51
    for changed in ({"patch": 16}, {"augment": True}):
        assert (
            not Sampler(open_stack(tmp_path), Schedule(**SCHEDULE, **changed), 0)
            .batch(0)
            .context.projections
        )
