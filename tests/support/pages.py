"""Reading a page without a browser, and rows for an index."""

from html.parser import HTMLParser

LAPTOP = {"width": 1366, "height": 768}
HOSTILE = '</script><img src=x onerror=alert(1)> "&amp; {{ 7*7 }}'


class _Text(HTMLParser):
    def __init__(self):
        super().__init__()
        self.pieces = []

    def handle_data(self, data):
        if self.cdata_elem is None:  # not a script or a style sheet
            self.pieces.append(data)


def text_of(page):
    parser = _Text()
    parser.feed(page.read_text(encoding="utf-8"))
    return " ".join(" ".join(parser.pieces).split())


def study_row(name, **cells):
    row = {"study": name, "status": "ok", "edv_ml": 150.0, "esv_ml": 60.0, "ef_percent": 60.0, "confidence": 0.9}
    return row | {"doubtful": False, "edited": False, "flags": "", "source": f"/lab/{name}/sa.nii"} | cells
