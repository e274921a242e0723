"""Charts whose layout is worked out by hand: x runs from 66 to 618, and y from 254 up to 14."""

import numpy as np
import pytest

from edgewalk.results.charts import LINE_COLOUR, Series, chart_picture, line_chart


def chart_of(*series, x_label="Phase", y_label="Volume"):
    return line_chart(series, x_label, y_label)


def texts(ticks):
    return " ".join(tick.text for tick in ticks)


def test_points_and_ticks_share_one_scale():
    chart = chart_of(Series(x=[0, 1, 4], y=[0, 3, 1]))
    assert chart.x_ticks == [(66, "0"), (204, "1"), (342, "2"), (480, "3"), (618, "4")]
    assert chart.y_ticks == [(254, "0"), (194, "1"), (134, "2"), (74, "3"), (14, "4")]
    assert chart.lines == [[[(66, 254), (204, 74), (618, 194)]]]


def test_the_axes_cover_every_series():
    chart = chart_of(Series(x=[0, 1], y=[1, 1]), Series(x=[2, 4], y=[3, 2]))
    assert chart.lines == [[[(66, 194), (204, 194)]], [[(342, 74), (618, 134)]]]


def test_points_are_joined_from_left_to_right_and_only_a_missing_value_breaks_the_line():
    chart = chart_of(Series(x=[4, 0, 2, 1, 3], y=[3, 1, None, 0, None]))
    assert chart.lines == [[[(66, 194), (204, 254)], [(618, 74)]]]


@pytest.mark.parametrize(
    ("highest", "ticks"),
    [
        (0, "0 1 2"),
        (0.3, "0 1 2"),
        (7, "0 1 2 3 4 5 6 7 8"),
        (7.5, "0 2 4 6 8"),
        (163, "0 50 100 150 200"),
        (4200, "0 1000 2000 3000 4000 5000"),
    ],
)
def test_the_y_axis_rises_in_round_steps_from_zero_to_above_the_highest_value(highest, ticks):
    assert texts(chart_of(Series(x=[0, 1], y=[0, highest])).y_ticks) == ticks


def test_x_ticks_lie_within_the_data():
    assert texts(chart_of(Series(x=[-13, 19], y=[1, 1])).x_ticks) == "-10 -5 0 5 10 15"


def test_a_single_point_is_in_the_middle():
    chart = chart_of(Series(x=[5], y=[1]))
    assert texts(chart.x_ticks) == "4 5 6"
    assert chart.lines == [[[(342, 134)]]]


@pytest.mark.parametrize("series", [Series(x=[], y=[]), Series(x=[0, 1], y=[None, None])])
def test_a_chart_with_no_value_has_axes_and_no_line(series):
    chart = chart_of(series)
    assert chart.lines == [[]]
    assert texts(chart.y_ticks) == "0 1 2"
    assert not (chart_picture(chart) == LINE_COLOUR).all(axis=2).any()


def test_the_picture_joins_neighbours_marks_a_lone_point_and_leaves_the_gap():
    picture = chart_picture(chart_of(Series(x=[0, 1, 2, 4], y=[3, 3, None, 3])))
    is_line = (picture == LINE_COLOUR).all(axis=2)
    row = 24 + 74  # below the rows that hold the y label
    assert is_line[row, 66:205].all()
    assert not is_line[:, 210:612].any()
    assert is_line[row, 618]


def test_the_picture_spells_out_units_that_its_font_lacks():
    series = Series(x=[0, 90], y=[800, 900])
    with_symbols = chart_picture(chart_of(series, x_label="Angle, °", y_label="µm"))
    spelt_out = chart_picture(chart_of(series, x_label="Angle, degrees", y_label="um"))
    unlabelled = chart_picture(chart_of(series, x_label="", y_label=""))
    assert np.array_equal(with_symbols, spelt_out)
    assert not np.array_equal(with_symbols, unlabelled)


def test_marks_stand_at_their_values_and_close_labels_turn_apart():
    series = [Series(x=[0, 40], y=[1, 1])]
    assert line_chart(series, "", "", {"ED": 40, "ES": 10}).marks == [(204, "ES", "middle"), (618, "ED", "middle")]
    assert line_chart(series, "", "", {"ED": 11, "ES": 10}).marks == [(204, "ES", "end"), (217.8, "ED", "start")]
