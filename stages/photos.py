"""Gather one domain's photographs, split by scene."""

from quietscan.data.masks import given_files
from quietscan.data.own import require_private
from quietscan.data.photo_sets import Domain, PhotoScale
from quietscan.data.photos import gather, own_scene, write_photos
from quietscan.pipeline import params, stage
from quietscan.pipeline.data_sets import given, locate


def main(domain: str) -> None:
    layout, seed = (
        params.layout(params.read(f"photos.{domain}.study", str)),
        params.read("seed", int),
    )
    sets = params.read(f"photos.{domain}.sets", Domain)
    scale = params.read(f"scales.{layout.scale}.{layout.study}.photos", PhotoScale)
    folders = {}
    for name in sets:
        if own := given(name) is not None:
            require_private(f"datasets.{name}", layout)
        if folder := locate(layout, name):
            folders[name] = folder, own
    photos = gather(sets, folders, scale, layout.data / "packaged", seed)
    if domain == "remote" and (image := given_files(layout).get("image")):
        photos.append(own_scene(image))
    write_photos(domain, sets, photos, layout)


if __name__ == "__main__":
    stage.run(main)
