"""Where the people of a graph stand. Points are complex numbers, and 1 is the room that a name needs.

The layout is made here, once, because a browser's force simulation takes many seconds to settle a large graph.
networkx's layouts take time and memory in the square of the people; this one is linear.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import KDTree

Points = NDArray[np.complex128]

_PIVOTS = 120
_ROUNDS = 150
_SETTLED = 0.003
_LINK_LENGTH = 1.4
_PAGE_ASPECT = 1.3
_WIDENING = 1.25  # names are wider than they are tall


def lay_out(count: int, links: Sequence[tuple[int, int]]) -> Points:
    """A point for each of `count` people, whom `links` joins by number. The same graph gives the same points."""
    points = np.zeros(count, complex)
    if not count:
        return points
    first, second = np.array(sorted({(min(link), max(link)) for link in links}), int).reshape(-1, 2).T
    degrees = np.bincount(np.concatenate([first, second]), minlength=count)
    # The links of a well-connected person are longer, to leave room around them.
    lengths = np.maximum(_LINK_LENGTH, 0.5 * np.sqrt(degrees[first] + degrees[second]))
    graph = coo_array((lengths, (first.astype(np.int32), second.astype(np.int32))), shape=(count, count)).tocsr()
    graph = graph + graph.T
    _, labels = connected_components(graph)
    groups = np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])
    groups.sort(key=len, reverse=True)
    drawings = [_separated(_stress_layout(graph[group][:, group])) for group in groups]
    points[np.concatenate(groups)] = np.concatenate(_in_rows(drawings))
    return _WIDENING * points.real + 1j * points.imag


def _stress_layout(graph: Any) -> Points:
    """Stress majorization over the links and the distances to a sample of pivots, starting from pivot MDS."""
    count = graph.shape[0]
    if count < 3:
        return np.arange(count) * complex(_LINK_LENGTH)
    random = np.random.default_rng(0)
    pivots = random.permutation(count)[:_PIVOTS]
    distances = dijkstra(graph, indices=pivots).T
    squares = distances**2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1, keepdims=True) + squares.mean()
    vectors, values, _ = np.linalg.svd(centred, full_matrices=False)
    points = vectors[:, :2] * np.sqrt(values[:2]) @ np.array([1, 1j])
    points *= distances.mean() / np.abs(points[:, None] - points[pivots]).mean()
    points += random.normal(0, 0.2, (count, 2)) @ np.array([1, 1j])

    # A far pivot stands for the people who are not pivots; a near one only for itself.
    weights = (distances > 0) * np.clip(squares / 8, 1, count / len(pivots)) / np.maximum(squares, 1)
    links = graph.tocoo()
    total = weights.sum(axis=1) + np.bincount(links.row, links.data**-2, count)
    for _ in range(_ROUNDS):
        pulls = (weights * _to_length(points[:, None] - points[pivots], distances)).sum(axis=1)
        np.add.at(pulls, links.row, _to_length(points[links.row] - points[links.col], links.data) / links.data**2)
        steps = 0.8 * pulls / total
        points += steps
        if np.abs(steps).max() < _SETTLED:
            break
    return points


def _to_length(gaps: Points, lengths: Any) -> Points:
    """What must be added to each gap to give it its length."""
    return gaps * (lengths / (np.abs(gaps) + 1e-9) - 1)


def _separated(points: Points) -> Points:
    """The points pushed apart until names do not cover each other."""
    random = np.random.default_rng(0)
    if len(points) > 8:
        # Pushing cannot clear a dense crowd, so first give it the area that it needs.
        eighth_nearest = _tree(points).query(_tree(points).data, k=[9])[0]
        points = points * max(1, 1.3 / np.percentile(eighth_nearest, 30))
    for _ in range(4 * _ROUNDS):
        first, second = _tree(points).query_pairs(0.9, output_type="ndarray").T
        if not len(first):
            break
        pushes = _to_length(points[first] - points[second] + random.normal(0, 1e-3, len(first)), 1) / 2
        np.add.at(points, first, pushes)
        np.add.at(points, second, -pushes)
    return points


def _tree(points: Points) -> Any:
    return KDTree(np.column_stack([points.real, points.imag]))


def _in_rows(drawings: Sequence[Points]) -> list[Points]:
    """The first drawing in the corner of a page, and the others in rows that flow around it, like words."""
    sizes = [(float(np.ptp(points.real)) + _LINK_LENGTH, float(np.ptp(points.imag)) + 1) for points in drawings]
    first_width, first_height = sizes[0]
    page_width = max(first_width, np.sqrt(_PAGE_ASPECT * sum(width * height for width, height in sizes)))
    corners = [0j]
    left, top, row_height = first_width, 0.0, 0.0
    for width, height in sizes[1:]:
        if left + width > page_width:
            top, row_height = top + row_height, 0.0
            beside = top < first_height and first_width + width <= page_width
            left, top = (first_width, top) if beside else (0.0, max(top, first_height))
        corners.append(complex(left, top))
        left, row_height = left + width, max(row_height, height)
    return [
        points + corner - complex(points.real.min(), points.imag.min())
        for points, corner in zip(drawings, corners, strict=True)
    ]
