"""Pooling rows of a tensor by the group that each belongs to. An empty group gives zeros."""

import torch
from torch import Tensor


def max_pool(rows: Tensor, groups: Tensor, count: int) -> Tensor:
    """[rows, width] to [count, width]."""
    index = groups[:, None].expand_as(rows)
    return rows.new_zeros(count, rows.shape[1]).scatter_reduce(0, index, rows, "amax", include_self=False)


def log_sum_exp_pool(rows: Tensor, groups: Tensor, count: int) -> Tensor:
    """A smooth maximum, [rows, width] to [count, width]."""
    peak = max_pool(rows.detach(), groups, count)
    sums = torch.zeros_like(peak).index_add(0, groups, (rows - peak[groups]).exp())
    return peak + torch.where(sums > 0, sums, 1).log()


def attention_pool(rows: Tensor, scores: Tensor, groups: Tensor, count: int) -> Tensor:
    """The mean of each group's rows, weighted by the softmax of their scores [rows, 1]."""
    weights = (scores - log_sum_exp_pool(scores, groups, count).index_select(0, groups)).exp()
    return rows.new_zeros(count, rows.shape[1]).index_add(0, groups, rows * weights)
