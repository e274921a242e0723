import numpy as np
import shapely
import torch
from support import configure
from support.scenes import ovals

from edgewalk.lv.tracers import RadialTracer


def test_even_a_random_walk_is_a_simple_polygon_inside_the_outer_one():
    tracer = RadialTracer(configure("lv.agent.test_epsilon=1.0").lv.agent)
    crops, maps, _ = ovals(32, seed=2)
    has_cavity = torch.ones(32, dtype=torch.bool)
    for trace in tracer.trace(crops, maps, has_cavity, walls=True):
        assert shapely.LinearRing(trace.cavity).is_simple
        assert shapely.Polygon(trace.outer).contains(shapely.Polygon(trace.cavity))
        last_lap = trace.walk[-len(trace.cavity) :]
        assert np.array_equal(trace.cavity, last_lap)
