"""The page's store and shared components, on a screen of the test's own."""

import pytest
from playwright.sync_api import expect

import whybox
from support.workbench import press

MOUNT = """async (source) => {
    const lib = await import("./static/lib/index.js");
    const root = document.querySelector("#screen");
    root.firstChild.style.display = "none";
    window.acts = [];
    const own = root.appendChild(Object.assign(document.createElement("div"), { className: "screen" }));
    lib.render(lib.h((%s)(lib)), own);
}"""


@pytest.fixture
def show(page, serve, project):
    """`show(code)` puts a component on the page. `code` takes the library and gives the component."""

    def mount(code):
        page.goto(f"{serve(project).address}#/explore")
        expect(page.locator(".screen.explore")).to_be_visible()
        page.evaluate(MOUNT % code)

    return mount


def acts(page):
    return page.evaluate("acts")


def test_a_change_from_a_terminal_appears_and_keeps_filter_place_and_typed_text(page, show, project, demo):
    show("""({ h, List, Button, askText, currentProject }) => () => {
        const { sources } = currentProject();
        const rows = Array.from({ length: 300 }, (_, n) => ({ id: n, name: `求愛${n} ${sources[0].unit_id}` }));
        const columns = [{ title: "Name", cell: (row) => row.name }];
        return [
            h(Button, { onClick: () => askText({ title: "Name it", label: "New name" }) }, "Name"),
            List({ id: "test", noun: "video", rows, columns, rowKey: (row) => row.id, search: (row) => row.name }),
        ];
    }""")
    page.get_by_label("Find videos").fill("求愛\N{FULLWIDTH DIGIT ONE}")
    expect(page.locator(".list .total")).to_have_text("111 of 300 videos")
    box = page.locator(".list .scrolls")
    box.evaluate("box => box.scrollTop = 700")
    press(page, "Name")
    page.get_by_label("New name").fill("half a wo")

    whybox.add_files(project, demo.clip, unit="fly7")
    expect(box).to_contain_text("fly7")
    expect(page.get_by_label("New name")).to_have_value("half a wo")
    expect(page.locator(".list .total")).to_have_text("111 of 300 videos")
    assert box.evaluate("box => box.scrollTop") == 700


def test_a_late_reply_does_not_overwrite_a_newer_one(page, show):
    show("""({ h, Button, useLoad, useState }) => () => {
        const [key, setKey] = useState("slow");
        const load = () => (key === "slow" ? new Promise((answer) => (window.answer = answer)) : Promise.resolve(key));
        return [h(Button, { onClick: () => setKey("quick") }, "Next"), h("p.shown", useLoad(key, load).data)];
    }""")
    press(page, "Next")
    expect(page.locator(".shown")).to_have_text("quick")
    page.evaluate("async () => { answer('slow'); await new Promise(requestAnimationFrame); }")
    assert page.locator(".shown").text_content() == "quick"


def test_no_shortcut_acts_behind_a_dialog_even_after_a_refusal(page, show):
    show("""({ h, Button, askText, useKeys, Refusal }) => () => {
        useKeys({ Backspace: () => acts.push("deleted") });
        const save = async () => { throw new Refusal({ code: "invalid_config", message: "Not that one." }); };
        return h(Button, { onClick: () => askText({ title: "Classes", label: "Class", save }) }, "Classes");
    }""")
    press(page, "Classes")
    press(page, "Save")
    expect(page.get_by_role("dialog")).to_contain_text("Not that one.")
    page.evaluate("document.activeElement.blur()")
    page.keyboard.press("Backspace")
    assert acts(page) == []
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.keyboard.press("Backspace")
    assert acts(page) == ["deleted"]


def test_a_double_click_acts_once_and_on_nothing_that_comes_under_it(page, show):
    show("""({ h, Button, useState }) => () => {
        const [rows, setRows] = useState(["a", "b", "c"]);
        const remove = (row) => () => { acts.push(row); setRows(rows.filter((other) => other !== row)); };
        return rows.map((row) => h(Button, { key: row, onClick: remove(row) }, `Remove ${row}`));
    }""")
    page.get_by_role("button", name="Remove a").dblclick(delay=30)
    assert acts(page) == ["a"]


def test_a_double_click_on_a_folder_only_opens_it(page, show, project):
    (project / "videos").mkdir()
    for number in range(4):
        (project / "videos" / f"fly{number}.avi").touch()
    show("""({ h, Button, pickPath }) => () =>
        h(Button, { onClick: async () => acts.push(await pickPath({ title: "Add", kinds: ["video"] })) }, "Pick")""")
    press(page, "Pick")
    page.locator(".listing").get_by_role("button", name="videos").click()
    expect(page.locator(".listing .item")).to_have_count(4)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    expect(page.get_by_label("Path")).to_have_value(str(project / "videos"))
    assert acts(page) == []
    page.get_by_role("button", name="fly2.avi").dblclick(delay=30)
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert acts(page) == [str(project / "videos" / "fly2.avi")]


def test_an_overwrite_is_asked_about_and_done_only_on_a_yes(page, show, tolerated):
    tolerated.append("status of 409")
    sent = []

    def answer(route):
        sent.append(route.request.post_data_json)
        refusal = {"status": 409, "json": {"code": "already_there", "message": "It exists."}}
        route.fulfill(**({"json": "saved"} if sent[-1].get("replace") else refusal))

    page.route("**/api/thing", answer)
    show("""({ h, Button, post }) => () =>
        h(Button, { onClick: async () => acts.push(await post("api/thing", { name: "a" })) }, "Write")""")
    for reply in ("Cancel", "Replace"):
        press(page, "Write")
        expect(page.get_by_role("dialog")).to_contain_text("It exists.")
        press(page, reply)
    expect(page.get_by_role("button", name="Write")).to_be_enabled()
    assert (sent, acts(page)) == ([{"name": "a"}, {"name": "a"}, {"name": "a", "replace": True}], ["saved"])


def test_a_form_of_settings_gives_what_differs_from_the_defaults(page, show):
    show("""({ h, Form, SettingsFields, bind, useSignal }) => () => {
        const value = useSignal({});
        const usual = { help: "", form: "N", choices: null };
        const fields = [
            { ...usual, name: "stride", default: "1" },
            { ...usual, name: "rgb", default: false },
            { ...usual, name: "baseline", default: "a", choices: { a: "", b: "" } },
        ];
        const onSubmit = () => acts.push(value.value);
        return h(Form, { submit: "Start", onSubmit }, h(SettingsFields, { fields, ...bind(value) }));
    }""")
    page.get_by_label("Stride").press_sequentially("10", delay=20)
    page.get_by_label("RGB").check()
    page.get_by_label("Baseline").select_option("b")
    page.get_by_label("Baseline").select_option("a")
    press(page, "Start")
    assert acts(page) == [{"stride": "10", "rgb": True}]


def test_a_playing_video_shows_no_frame_without_its_boxes_however_slow_they_are(page, show):
    show("""({ h, VideoPlayer, usePlayer, currentProject, pause }) => {
        const quick = fetch;
        window.fetch = async (...given) => (given[0].includes("/detections") && (await pause(200)), quick(...given));
        return () => {
            const player = usePlayer(currentProject().sources[0], { model: "mdl-001" });
            if (player.playing && player.shown.index > 0) acts.push(player.shown.detections?.length);
            return h(".main.own", h(VideoPlayer, { player }));
        };
    }""")
    expect(page.locator(".own .boxes .shape").first).to_be_visible()
    page.locator(".own").get_by_role("button", name="Play").click()
    page.wait_for_function("() => acts.length > 3")
    assert all(acts(page))
