"""Scores with PyTorch, from feature rows to logits: fp32 on the CPU, or fp16 with the argument cuda."""

import sys

import torch
from torch import Tensor, nn
from torch.nn import functional

from inputs import EMBEDDINGS, HIDDEN, OUTPUT, Floats, Integers, Layer
from timing import report_scoring


def linear(layer: Layer) -> nn.Linear:
    module = nn.Linear(*layer.weights.shape)
    module.load_state_dict({"weight": torch.tensor(layer.float_weights.T), "bias": torch.tensor(layer.biases)})
    return module


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.names, self.contexts = (nn.Parameter(torch.tensor(e.table).float()) for e in EMBEDDINGS)
        self.hidden, self.output = linear(HIDDEN), linear(OUTPUT)

    def forward(
        self, names: Tensor, name_starts: Tensor, name_scales: Tensor,
        contexts: Tensor, context_starts: Tensor, context_scales: Tensor,
    ) -> Tensor:
        name = functional.embedding_bag(names, self.names, name_starts, mode="sum").mul_(name_scales)
        context = functional.embedding_bag(contexts, self.contexts, context_starts, mode="sum").mul_(context_scales)
        return self.output(self.hidden(torch.cat((name, context), 1)).relu_())


def features(places: Integers) -> list[Tensor]:
    return [torch.from_numpy(array) for e in EMBEDDINGS for array in (*e.flat(places), e.scales[places])]


def main() -> None:
    cuda = sys.argv[1:] == ["cuda"]
    device = "cuda" if cuda else "cpu"
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)

    def prepare(places: Integers) -> list[Tensor]:
        return [tensor.pin_memory() if cuda else tensor for tensor in features(places)]

    def upload(batch: list[Tensor]) -> list[Tensor]:
        return [tensor.to(device, non_blocking=True) for tensor in batch]

    network = Network().to(device, torch.float16 if cuda else torch.float32).eval().requires_grad_(False)
    if not cuda:
        network = torch.jit.freeze(torch.jit.script(network))

    def run_on_cpu(batch: list[Tensor]) -> Tensor:
        return network(*batch)

    def run_on_cuda(batch: list[Tensor]) -> Tensor:
        """Only the positions of the tags that pass 0.5 come back."""
        return (network(*upload(batch)) >= 0).nonzero().cpu()

    def logits_of(places: Integers) -> Floats:
        return network(*upload(prepare(places))).float().cpu().numpy()

    with torch.inference_mode():
        report_scoring(prepare, run_on_cuda if cuda else run_on_cpu, logits_of, gpu=cuda)


if __name__ == "__main__":
    main()
