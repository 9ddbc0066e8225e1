"""The picture against a recursive ray tracer in NumPy, in double precision."""

import numpy as np
from harness import EXAMPLES

MODEL = EXAMPLES / "raytracer/raytracer.graphml"
ROWS, COLUMNS, FAR = 36, 52, 60


def dot(a, b):
    return np.sum(a * b, axis=-1, keepdims=True)


def unit(a):
    return a / np.linalg.norm(a, axis=-1, keepdims=True)


def intersect(spheres, origins, directions):
    """For each ray and sphere, the smaller root of |o + t d - c|^2 = r^2."""
    away = origins[:, None] - spheres[:, :3]
    b = 2 * dot(away, directions[:, None])[..., 0]
    c = dot(away, away)[..., 0] - spheres[:, 3] ** 2
    t = (-b - np.sqrt(b * b - 4 * c)) / 2
    return np.where(t > 0, t, np.inf)


def radiance(spheres, lights, origins, directions, reflections):
    hits = intersect(spheres, origins, directions)
    floor = np.where(directions[:, 1] < 0, -origins[:, 1] / directions[:, 1], np.inf)
    t = np.minimum(np.minimum(hits.min(axis=1), floor), FAR)[:, None]
    on_sphere = hits.min(axis=1, keepdims=True) == t
    sphere = spheres[hits.argmin(axis=1)]
    points = origins + t * directions
    is_dark = np.floor(points[:, ::2]).sum(axis=1, keepdims=True) % 2
    normals = np.where(on_sphere, unit(points - sphere[:, :3]), [0, 1, 0])
    mirror = np.where(on_sphere, sphere[:, 7:], 0.12)
    colour = np.where(on_sphere, sphere[:, 4:7], np.where(is_dark, 0.15, 0.8))
    colour *= 1 - mirror
    points += 0.002 * normals
    onward = directions - 2 * dot(directions, normals) * normals

    light = 0.12 * colour
    for position, strength in lights:
        towards = unit(position - points)
        nearest = intersect(spheres, points, towards).min(axis=1, keepdims=True)
        is_lit = nearest**2 > dot(position - points, position - points)
        is_lit &= dot(towards, normals) > 0
        shine = np.maximum(dot(towards, onward), 0) ** 64
        light += is_lit * strength * (colour * dot(towards, normals) + shine)
    if reflections:
        light += mirror * radiance(spheres, lights, points, onward, reflections - 1)
    up = np.maximum(directions[:, 1:2], 0)
    sky = (1 - up) * [0.75, 0.85, 1] + up * [0.1, 0.3, 0.8]
    haze = (t / FAR) ** 2
    return haze * sky + (1 - haze) * light


def render(spheres, lights, camera, reflections):
    eye, ahead = camera[:3], unit(camera[3:6] - camera[:3])
    right = unit(np.cross([0, 1, 0], ahead))
    y, x = np.mgrid[:ROWS, :COLUMNS].reshape(2, -1, 1) + 0.5
    aside = (x - COLUMNS / 2) * right + (ROWS / 2 - y) * np.cross(ahead, right)
    directions = unit(camera[6] * ahead + aside / ROWS)
    origins = np.broadcast_to(eye, directions.shape)
    with np.errstate(invalid="ignore"):
        light = radiance(spheres, lights, origins, directions, reflections)
    return 255 * np.sqrt(np.minimum(light, 1)).reshape(ROWS, COLUMNS, 3)


def test_pictures(run, forsyde):
    low, high = [-4, 0.6, -2, 0.3, 0, 0, 0, 0], [4, 3, 5, 0.6, 1, 1, 1, 0.9]
    spheres = np.random.default_rng(1).uniform(low, high, (40, 8)).astype("f4")
    lights = np.float32([[[-6, 8, -5], [0.7, 0.6, 0.4]], [[1, 2, 1], [0.2, 0.3, 0.5]]])
    cameras = np.float32([[0.3, 3, -8, 0, 1, 0, 1.5], [7, 5, 2.2, 0, 0, 1, 1.1]])
    # Three spheres and a light lie beyond the counts, and must not show.
    numbers = [37, len(lights), 2, *spheres.flat, *lights.flat, *[9] * 6]
    settings = {"H": ROWS, "W": COLUMNS, "SPHERES": 40, "LIGHTS": 3}
    settings["scene"] = ",".join(map(str, numbers))

    general, special = (
        run(MODEL, {"camera": cameras}, ["image"], *flags, **settings)["image"]
        for flags in ([], ["--specialize"])
    )
    np.testing.assert_array_equal(special, general)
    for camera, image in zip(cameras, general, strict=True):
        expected = render(np.float64(spheres[:37]), lights, np.float64(camera), 2)
        actual = image.view(np.uint8).reshape(expected.shape)
        # A ray that grazes an edge may fall on either side of it.
        assert (abs(actual - expected).max(axis=2) < 0.75).mean() > 0.995


def test_kernels_assemble(forsyde):
    assert forsyde.assemble(MODEL) == 1
