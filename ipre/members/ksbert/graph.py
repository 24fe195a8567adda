"""The graph model: a GIN over a sentence's dependency tree, which gives its relation types."""

import torch
from torch import Tensor, nn
from torch_geometric.nn import GINEConv, global_add_pool

from ipre.config.member import KsbertConfig
from ipre.members.ksbert.parsing import MAX_LABELS


class GraphClassifier(nn.Module):
    def __init__(self, config: KsbertConfig, width: int, relations: int) -> None:
        super().__init__()
        size = config.graph_size
        self.project = nn.Linear(width, size)
        # Each label has one vector towards the head and one away from it.
        self.edge_labels = nn.Embedding(2 * MAX_LABELS, size)
        self.layers = nn.ModuleList(
            GINEConv(nn.Sequential(nn.Linear(size, size), nn.LayerNorm(size), nn.ReLU(), nn.Linear(size, size)))
            for _ in range(config.graph_layers)
        )
        # The sum grows with the sentence, so it is normalised.
        self.classifier = nn.Sequential(
            nn.LayerNorm(size), nn.Dropout(config.graph_dropout), nn.Linear(size, relations)
        )

    def forward(self, words: Tensor, edges: Tensor, labels: Tensor, sentences: Tensor, count: int) -> Tensor:
        """Logits [count, relations], from words [words, width], edges [edges, 2] and each word's sentence."""
        both_ways = torch.cat([edges, edges.flip(1)]).T
        attributes = self.edge_labels(torch.cat([labels, labels + MAX_LABELS]))
        nodes = self.project(words)
        for layer in self.layers:
            nodes = layer(nodes, both_ways, attributes).relu()
        logits: Tensor = self.classifier(global_add_pool(nodes, sentences, count))
        return logits
