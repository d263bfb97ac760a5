import json
import os
import re
import struct
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation
from spatio_robot import SO101, Camera, Pose, SpatioError
from spatio_sim.demo import EVERYDAY_INSTRUCTION, EVERYDAY_OBJECTS, demo_episode
from spatio_sim.rollout import nearest_item, roll_out
from spatio_sim.scene_sources import OracleSource, true_object
from spatio_sim.tasks.judges import Task, support_of
from spatio_sim.world.catalogue import parse_items
from spatio_sim.world.layout import PAN_AXIS, WITHIN_REACH, Layout
from spatio_sim.world.objects import files
from spatio_sim.world.objects.everyday import EVERYDAY
from spatio_sim.world.objects.library import Library
from spatio_sim.world.objects.meshes import lathe
from spatio_sim.world.world import World

X = 0.5  # far enough from the arm for anything to stand there
ABOVE = Camera.from_field_of_view(64, 64, 0.3, Pose.looking_at([X, -0.01, 0.4], [X, 0, 0]))
CORNERS = np.array([(x, y, z) for x in (0, 1) for y in (0, 1) for z in (0, 1)])
QUADS = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
BOX_SIZE = np.array([0.08, 0.03, 0.02])
BOX = (CORNERS * BOX_SIZE)[[t for a, b, c, d in QUADS for t in ((a, b, c), (a, c, d))]]
CUP_MESH = lathe([(0.035, 0), (0.04, 0.06), (0.037, 0.06), (0.032, 0.005)])
CUP = CUP_MESH.vertices[CUP_MESH.faces]


def items_of(listing, library=None):
    return [
        replace(item, yaw=0) for item in parse_items(np.random.default_rng(0), listing, library)
    ]


def settled(*items, seconds=0.7):
    world = World(Layout(items, SO101.home, ABOVE, None))
    world.step(SO101.home, seconds)
    return world


def binary_stl(triangles, header=b""):
    rows = b"".join(struct.pack("<12fH", 0, 0, 0, *corners.ravel(), 0) for corners in triangles)
    return header.ljust(80) + struct.pack("<I", len(triangles)) + rows


def ascii_stl(triangles):
    facet = "facet normal 0 0 0\nouter loop\n" + "vertex {} {} {}\n" * 3 + "endloop\nendfacet\n"
    return f"solid a\n{''.join(facet.format(*t.ravel()) for t in triangles)}endsolid a\n".encode()


def obj(triangles):
    vertices = [f"v {x} {y} {z}\n" for x, y, z in triangles.reshape(-1, 3)]
    faces = [f"f {3 * n + 1} {3 * n + 2} {3 * n + 3}\n" for n in range(len(triangles))]
    return "".join(vertices + faces).encode()


def mjcf(body, head=""):
    return f"<mujoco>{head}<worldbody><body>{body}</body></worldbody></mujoco>".encode()


def library_of(folder, contents, split=None):
    for name, content in contents.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    return Library(folder, split)


def test_everyday_objects_rest_where_they_are_put_and_many_fit_the_gripper():
    items = [items_of(kind)[0].at(X, 0.3 * n) for n, kind in enumerate(EVERYDAY)]
    world = settled(*items)
    for index, item in enumerate(items):
        assert world.item_positions()[index] == pytest.approx(item.position, abs=3e-4), item.kind
        assert world.pose_of(index).rotation == pytest.approx(np.eye(3), abs=0.02), item.kind
        assert set(world.contacts_of(index)) == {"table"}
        mass = world.model.body(f"item{index}").mass[0]
        assert mass == pytest.approx(EVERYDAY[item.kind].grams / 1000, rel=0.01)
    assert sum(item.graspable for item in items) >= len(items) / 2
    assert {item.kind for item in items if item.hollow} == {"mug", "tray", "frying pan"}


def test_an_item_is_the_box_round_what_the_camera_sees():
    banana = replace(items_of("banana")[0], yaw=0.6).at(X, 0)
    camera = Camera.from_field_of_view(160, 160, 0.4, ABOVE.pose)
    with closing(settled(banana)) as world:
        depth, thing = world.render(camera)[1], true_object(world, 0)
    v, u = np.indices(depth.shape)
    rays = np.dstack([(u - camera.cx) / camera.fx, (v - camera.cy) / camera.fy, u * 0 + 1])
    points = camera.pose.apply((rays * depth[..., None]).reshape(-1, 3))
    local = Rotation.from_euler("z", -thing.yaw).apply(
        points[points[:, 2] > 0.002] - thing.position
    )
    assert local.max(axis=0) == pytest.approx(thing.size / 2, abs=0.002)
    assert local.min(axis=0)[:2] == pytest.approx(-thing.size[:2] / 2, abs=0.002)
    assert (thing.id, thing.round, thing.flat_top) == (0, False, False)


def test_a_fallen_bottle_is_boxed_as_it_lies():
    world = settled(items_of("bottle")[0].at(X, 0), seconds=0)
    world.move_item(0, Pose(Rotation.from_euler("x", 90, degrees=True).as_matrix(), [X, 0, 0.03]))
    bottle = world.item(0)
    assert (bottle.length, bottle.width, bottle.height) == pytest.approx((0.17, 0.057, 0.057), 0.03)
    assert abs(np.sin(bottle.yaw)) > 0.99


@pytest.mark.parametrize(
    "listing",
    ["banana, bowl", "dice, mug", "lemon, frying pan", "mug, tray", "mug, plate", "bowl, book"],
)
def test_what_is_let_go_over_a_support_comes_to_rest_on_its_floor(listing):
    item, below = items_of(listing)
    x = X + (below.asset.cavity.centre[0] if below.asset and below.hollow else 0)
    world = settled(item.at(x, 0, below.floor + 0.02), below.at(X, 0), seconds=1.5)
    assert Task("place", 0, 1).achieved(world)
    assert support_of(world, 1) is None
    assert world.item(0).underside == pytest.approx(below.floor, abs=0.006)
    assert [nearest_item(world, true_object(world, index)) for index in (0, 1)] == [0, 1]


def test_a_banana_lies_still_in_the_bowl_at_any_heading():
    banana, bowl = items_of("banana, bowl")
    for yaw in np.linspace(0, 1.5, 5):
        world = settled(replace(banana, yaw=yaw).at(X, 0, 0.03), bowl.at(X, 0), seconds=1.2)
        for _ in range(20):
            world.step(SO101.home, 0.002)
            assert world.speed_of(0) < 0.005


def test_what_touches_a_pans_handle_is_not_in_the_pan():
    dice, pan = items_of("dice, frying pan")
    world = settled(dice.at(X + 0.055, 0, 0.036), pan.at(X, 0), seconds=0.04)
    assert 1 in world.contacts_of(0)
    assert support_of(world, 0) is None


def test_a_book_hides_what_is_under_it():
    fork, book = items_of("fork, book")
    assert settled(fork.at(X, 0), book.at(X, 0, 0.1), seconds=0).visible_share(0) == 0
    assert settled(replace(fork, yaw=0.8).at(X, 0), seconds=0).visible_share(0) > 0.9


def test_the_arm_puts_the_banana_in_the_bowl_and_disturbs_nothing():
    episode = demo_episode(EVERYDAY_INSTRUCTION, None, EVERYDAY_OBJECTS, 0)
    world, task = World(episode.layout), Task("place", 0, 1)
    start = world.item_positions()
    roll_out(world, OracleSource(world, task), episode.instruction)
    assert task.achieved(world)
    assert world.item_positions()[2:] == pytest.approx(start[2:], abs=0.001)


@pytest.mark.parametrize("seed", range(4))
def test_six_everyday_things_fit_in_view_with_the_tasks_own_in_reach(seed):
    others = np.random.default_rng(seed).choice(list(EVERYDAY), 4, replace=False)
    episode = demo_episode(None, "place", ",".join(["carrot", "bowl", *others]), seed)
    world = World(episode.layout)
    assert (episode.task.object, episode.task.destination) == (0, 1)
    assert (
        np.linalg.norm(world.item_positions()[:2, :2] - PAN_AXIS, axis=1) < WITHIN_REACH.far
    ).all()
    for index in range(6):
        assert set(world.contacts_of(index)) <= {"table"}
        assert world.visible_share(index) > 0.7


def test_colour_words():
    mug, fruit, can = items_of("Orange  Mug, orange, blue soda-can")
    assert (mug.kind, fruit.kind, can.name) == ("mug", "orange", "blue soda can")
    with closing(settled(items_of("green book")[0].at(X, 0), seconds=0)) as world:
        assert np.median(world.render()[0][20:44, 20:44], axis=(0, 1)).argmax() == 1
    with pytest.raises(SpatioError, match="banana comes in yellow"):
        items_of("blue banana")


CLOTH = '<flexcomp name="a" type="grid" count="2 2 1" spacing=".05 .05 .05" dim="2"/>'
TURNED = Rotation.from_euler("z", 0.5).apply(BOX.reshape(-1, 3)).reshape(BOX.shape)
Y_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("soap_bar.stl", binary_stl(BOX)),
        ("Soap Bar.STL", binary_stl(BOX * 1000, header=b"solid, though it is binary")),
        ("soap-bar.stl", ascii_stl(TURNED * 1000 + [300, -200, 50]).replace(b"\n", b"\r\n")),
        ("soap_bar.OBJ", b"\xef\xbb\xbf" + obj((BOX - [0, 0.015, 0]) @ Y_UP)),
        ("soap_bar/mesh.obj", b"mtllib absent.mtl\n" + obj(BOX)),
        ("soap_bar/model.xml", mjcf('<geom type="box" size=".015 .04 .01" pos="1 2 3"/>')),
        ("soap_bar/a.MJCF", mjcf('<geom type="box" size=".04 .015 .01"/>')),
        ("soap_bar.obj", obj(BOX).replace(b"\nf", b"\n  f", 9).decode().encode("utf-16")),
        ("soap_bar.stl", ascii_stl(BOX).upper()),
        ("soap_bar.stl", binary_stl(BOX) + b"\0\0"),
    ],
    ids=range(10),
)
def test_one_box_in_any_format_rests_on_the_table(tmp_path, capfd, name, content):
    (item,) = items_of("soap bar", library_of(tmp_path, {name: content}))
    assert (item.length, item.width, item.height) == pytest.approx(BOX_SIZE, abs=1e-4)
    assert (item.hollow, item.round, item.flat_top) == (False, False, True)
    assert settled(item.at(X, 0)).item_positions()[0] == pytest.approx([X, 0, 0.01], abs=1e-4)
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize(
    "contents",
    [
        {"cup.stl": binary_stl(CUP)},
        {"cup.obj": obj((CUP - 0.03) @ Y_UP)},
        {
            "cup/cup.stl": binary_stl(CUP),
            "cup/model.xml": mjcf(
                '<geom type="mesh" mesh="cup"/>', '<asset><mesh file="cup.stl"/></asset>'
            ),
        },
    ],
    ids=["stl", "y up", "mjcf with one hull"],
)
def test_a_hollow_mesh_holds_things(tmp_path, contents):
    dice, cup = items_of("dice, cup", library_of(tmp_path, contents))
    world = settled(dice.at(X, 0, 0.06), cup.at(X, 0))
    assert (cup.hollow, cup.round, support_of(world, 0)) == (True, True, 1)
    assert world.item(0).underside == pytest.approx(0.005, abs=0.001)


@pytest.mark.parametrize("form", ["obj", "mjcf"])
def test_a_texture_is_drawn_the_right_way_up(tmp_path, form):
    picture = np.zeros((16, 16, 3), np.uint8)
    picture[:8, :8, 0] = picture[:8, 8:, 1] = picture[8:, :, 2] = 255
    (tmp_path / "tile").mkdir()
    Image.fromarray(picture).save(tmp_path / "tile" / "print.png")
    lines = ["mtllib tile.mtl", "usemtl print"]
    lines += [f"v {0.08 * x} {0.07 * y} {0.01 * z}\nvt {x} {y}" for x, y, z in CORNERS]
    lines += ["f " + " ".join(f"{n + 1}/{n + 1}" for n in quad) for quad in QUADS]
    contents = {
        "tile/tile.obj": "\n".join(lines).encode(),
        "tile/tile.mtl": b"newmtl print\nKd 1 1 1\nmap_Kd print.png\n",
    }
    if form == "mjcf":
        contents["tile/model.xml"] = mjcf(
            '<geom type="mesh" mesh="tile" material="m"/>',
            '<asset><mesh file="tile.obj"/><texture type="2d" file="print.png"/>'
            '<material name="m" texture="print"/></asset>',
        )
    (tile,) = items_of("tile", library_of(tmp_path, contents))
    with closing(settled(tile.at(X, 0), seconds=0)) as world:
        rgb = world.render()[0]
    assert rgb[[22, 22, 42], [22, 42, 22]].argmax(axis=1).tolist() == [0, 1, 2]


def seen_from_above(library):
    with closing(settled(items_of("a", library)[0].at(X, 0), seconds=0)) as world:
        rgb, depth = world.render()
    return rgb[32, [22, 42]].argmax(axis=1).tolist(), depth[32, 32]


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ("PRINT.PNG", "print.png"),
        ("C:\\Scans\\my print.tga", "my print.tga"),
        ("-s 1 1 1 -clamp on maps\\1.bmp", "maps/1.bmp"),
    ],
)
def test_a_texture_from_another_computer_is_found_and_read(tmp_path, caplog, written, stored):
    mesh = re.sub(rb"(?m)^f (\d+) (\d+) (\d+)", rb"f \1/1 \2/1 \3/1", obj(BOX))
    contents = {
        "a.obj": b"mtllib My A.mtl\nusemtl m\nvt 0.5 0.5\n" + mesh,
        "my a.mtl": f"newmtl m\r\n\tKd 1 1 1\r\n\tmap_Kd {written}\r\n".encode("utf-8-sig"),
        stored: b"cut short",
    }
    with pytest.raises(SpatioError, match=r"texture .* is damaged"):
        items_of("a", library_of(tmp_path, contents))
    Image.new("RGB", (2, 1), "blue").save(tmp_path / stored)
    assert (items_of("a", Library(tmp_path))[0].asset.parts[0].texture == [0, 0, 255]).all()
    assert not caplog.text
    (tmp_path / stored).unlink()
    assert items_of("a", Library(tmp_path))[0].asset.parts[0].texture is None
    assert "which is missing" in caplog.text


@pytest.mark.parametrize("full", [1, 255])
def test_a_scans_vertex_colours_are_drawn(tmp_path, full):
    points = np.concatenate([BOX, BOX + np.array([0.08, 0, 0])]).reshape(-1, 3)
    colours = np.repeat([[0, full, 0], [0, 0, full]], 36, axis=0)
    lines = [f"v {' '.join(map(str, row))}" for row in np.hstack([points, colours])]
    lines += [f"f {n + 1} {n + 2} {n + 3}" for n in range(0, 72, 3)]
    assert seen_from_above(library_of(tmp_path, {"a.obj": "\n".join(lines).encode()}))[0] == [1, 2]


def test_a_mesh_that_is_inside_out_is_seen_from_outside(tmp_path):
    _, depth = seen_from_above(library_of(tmp_path, {"a.stl": binary_stl(BOX[:, ::-1])}))
    assert depth == pytest.approx(0.4 - BOX_SIZE[2], abs=0.002)


def test_each_material_of_an_obj_keeps_its_colour(tmp_path):
    *most, last = obj(BOX).splitlines()
    mesh = b"\n".join([b"mtllib a.mtl", b"usemtl red", *most, b"usemtl green", last])
    materials = b"newmtl red\nKd 1 0 0\nnewmtl green\nKd 0 1 0\n"
    (item,) = items_of("a", library_of(tmp_path, {"a.obj": mesh, "a.mtl": materials}))
    model = settled(item.at(X, 0), seconds=0).model
    colours = [model.material(f"item0_part{number}").rgba.tolist() for number in (0, 1)]
    assert sorted(colours) == [[0, 1, 0, 1], [1, 0, 0, 1]]


def test_an_mjcf_changes_neither_the_arm_nor_the_world(tmp_path):
    scene = b"""<mujoco><option gravity="0 0 5" timestep="0.1"/>
      <default><geom friction="0 0 0"/><joint damping="99"/></default>
      <worldbody><light/><geom name="table" type="plane" size="1 1 1"/>
        <body name="base"><joint name="shoulder_pan"/><geom size="0.02" mass="0.07"/></body>
      </worldbody><actuator><motor joint="shoulder_pan"/></actuator></mujoco>"""
    (orb,) = items_of("orb", library_of(tmp_path, {"orb/model.xml": scene}))
    ours, theirs = (settled(item.at(X, 0)).model for item in (items_of("ball")[0], orb))
    assert (theirs.nq, theirs.nu, theirs.nlight) == (ours.nq, ours.nu, ours.nlight)
    assert theirs.opt == ours.opt
    assert np.array_equal(theirs.dof_damping, ours.dof_damping)
    assert theirs.geom_friction.min() > 0
    assert theirs.body("item0").mass[0] == pytest.approx(0.07, rel=0.01)
    assert orb.width == pytest.approx(0.04, abs=0.001)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.stl", b"", "empty or damaged"),
        ("a.stl", binary_stl(BOX)[:-70], "damaged"),
        ("a.stl", binary_stl(np.where(BOX > 0.05, np.nan, BOX)), "damaged"),
        ("a.obj", b"v 0 0 0\nv 1 0 0\nf 1 2 9\n", "damaged"),
        ("a.obj", obj(BOX * 25), "neither metres"),
        ("a.obj", obj(BOX / 100), "Check its scale"),
        ("a.obj", obj(BOX[:2]), "is flat"),
        ("a/model.xml", b"<mujoco><worldbody>", "MuJoCo cannot load"),
        ("a/model.xml", b"<mujoco/>", "no surface"),
        ("a/model.xml", mjcf('<geom size="2"/>'), "Check its scale"),
        ("a.stl", ascii_stl(BOX)[:-200], "no whole STL"),
        ("a.obj", obj(BOX)[:-5], "middle of a line"),
        ("a.obj", obj(BOX) + b"cstype bspline\nsurf 0 1 0 1 1 2 3 4\nend\n", "free-form"),
        ("a/model.xml", mjcf(f'<body name="b"><geom size=".01"/>{CLOTH}</body>'), "must be rigid"),
    ],
    ids=range(14),
)
def test_a_bad_file_is_refused_by_name_and_spoils_no_other(tmp_path, name, content, message):
    library = library_of(tmp_path, {name: content, "good.stl": binary_stl(BOX)})
    with pytest.raises(SpatioError, match=message) as refusal:
        items_of("a", library)
    assert name in str(refusal.value)
    assert items_of("good", library)[0].length == pytest.approx(0.08)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_FACES"])
def test_a_mesh_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(files, limit, 10)
    with pytest.raises(SpatioError, match="Simplify"):
        items_of("a", library_of(tmp_path, {"a.stl": binary_stl(BOX)}))


def test_an_mjcfs_meshes_count_towards_its_size(tmp_path):
    model = mjcf('<geom type="mesh" mesh="a"/>', '<asset><mesh file="a.stl"/></asset>')
    library = library_of(tmp_path, {"a/model.xml": model, "a/a.stl": b""})
    os.truncate(tmp_path / "a/a.stl", files.MAX_BYTES + 1)
    with pytest.raises(SpatioError, match="limit is 100,000,000"):
        items_of("a", library)


def test_what_a_library_leaves_out_is_named(tmp_path, caplog):
    names = [
        "good.stl",
        "good.step",
        "scan.glb",
        "kit/1.obj",
        "kit/2.obj",
        "kit/3.stl",
        "ros/a.stl",
    ]
    contents = dict.fromkeys([*names, "ros/package.xml", "notes/a.txt"], b"")
    library = library_of(tmp_path, contents | {"index.json": b'[{"name": "goood"}]'})
    assert [entry.path.name for entry in library.entries] == ["good.stl", "a.stl"]
    left_out, unknown = caplog.messages
    assert left_out.endswith(": 'kit', 'scan.glb'.") and unknown.endswith(": 'goood'.")


def test_names_and_splits_match_however_they_were_typed(tmp_path):
    index = json.dumps([{"name": "Caf\xe9", "split": " Test"}]).encode()
    library = library_of(tmp_path, {"cafe\u0301.stl": b"", "index.json": index}, "test")
    assert library.find("caf\xe9").path.name == "cafe\u0301.stl"


def test_a_scale_is_never_passed_over(tmp_path):
    contents = {"7.stl": binary_stl(BOX * 200), "b/model.xml": mjcf('<geom size=".01"/>')}

    def with_index(text):
        return library_of(tmp_path, contents | {"index.json": text.encode("utf-16")})

    for row in ('"name": "7.STL", "scale": 0.01', '"Name": 7, "Scale": "0.01"'):
        assert items_of("7", with_index(f"[{{{row}}}]"))[0].length == pytest.approx(0.16)
    for text, cause in (
        ('[{"name": "7", "scale": 1, "scale": 2}]', "two values"),
        ('[{"name": "7", "scale": 1}, {"name": "7"}]', "two different rows"),
        ('[{"name": "b", "scale": 2}]', "is an MJCF"),
    ):
        with pytest.raises(SpatioError, match=cause):
            items_of("b", with_index(text))


def test_an_index_gives_nouns_splits_and_scales(tmp_path):
    rows = [
        {"name": "part_7", "noun": "Soap bar", "split": "test", "scale": 0.01},
        {"name": "banana", "split": "tune"},
    ]
    contents = {"part_7.stl": binary_stl(BOX * 100), "banana.stl": binary_stl(BOX)}
    library = library_of(tmp_path, {**contents, "index.json": json.dumps(rows).encode("utf-8-sig")})
    assert [item.length for item in items_of("part_7, soap bar, banana", library)] == pytest.approx(
        [0.08] * 3
    )
    episode = demo_episode(None, None, None, 0, library=Library(tmp_path, "test"))
    assert [item.name for item in episode.layout.items] == ["Soap bar", "bowl"]
    assert "the Soap bar" in episode.instruction
    with pytest.raises(SpatioError, match="has no 'soap bar'"):
        items_of("soap bar", Library(tmp_path, "tune"))
    with pytest.raises(SpatioError, match="Choose from test, tune"):
        Library(tmp_path, "train")
    with pytest.raises(SpatioError, match=r"index\.json\[0\]\['name'\]"):
        library_of(tmp_path, {"index.json": b"[{}]"})


def test_a_seed_chooses_from_the_library_and_includes_what_is_named(tmp_path):
    library = library_of(tmp_path, {f"bar_{n}.stl": binary_stl(BOX) for n in range(7)})
    first, again, other = (
        [
            item.name
            for item in demo_episode("lift bar 6", None, None, seed, library=library).layout.items
        ]
        for seed in (0, 0, 1)
    )
    assert first == again != other
    assert "bar 6" in set(first) & set(other)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("demo --split test", "Give --library too"),
        ("demo --library .", "has no objects"),
        ("arm run lift --rehearse --library absent", "Cannot read the library"),
    ],
)
def test_the_commands_refuse_a_bad_library(command, arguments, message):
    assert message in command(*arguments.split(), status=2)


def test_scanned_containers_are_told_from_solids(reference_data):
    library = Library(reference_data / "objects")
    items = items_of("mug, plate, blue cup, tuna fish can, spoon, scissors", library)
    assert [item.hollow for item in items] == [True] * 3 + [False] * 3
