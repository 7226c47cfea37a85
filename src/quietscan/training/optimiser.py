"""Adam, with its state as plain named tensors."""

from collections import defaultdict

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from quietscan.training.settings import Schedule

FULL_RATE_INPUTS = 9


class Adam(nn.Module):
    """PyTorch's fused Adam, without the optimiser class, whose imports take seconds in each run."""

    def __init__(self, part: nn.Module, schedule: Schedule) -> None:
        super().__init__()
        self.weights = [p for p in part.parameters() if p.requires_grad]
        self.betas, self.clip = schedule.betas, schedule.clip
        self.groups: dict[float, list[tuple[Tensor, ...]]] = defaultdict(list)
        for i, weight in enumerate(self.weights):
            state = torch.zeros_like(weight), torch.zeros_like(weight), weight.new_zeros(())
            for name, tensor in zip(("mean", "square", "count"), state, strict=True):
                self.register_buffer(f"{name}{i}", tensor)
            # Adam moves every weight alike, so a layer's output moves with its number of inputs.
            inputs = max(weight.shape[1:].numel() / FULL_RATE_INPUTS, 1)
            self.groups[inputs**-schedule.fan_in_power].append((weight, *state))

    def step(self, loss: Tensor, rate: Tensor | float) -> Tensor:
        """Descend on `loss`, and tell, on the device, whether it and its gradient were finite."""
        for weight in self.weights:
            weight.grad = None
        loss.backward(inputs=self.weights)
        gradients = [w.grad for w in self.weights if w.grad is not None]
        norm = nn.utils.get_total_norm(gradients, foreach=True)
        excess = (norm / self.clip).clamp_min(1) if self.clip else None
        for share, members in self.groups.items():
            if used := [(w, w.grad, *state) for w, *state in members if w.grad is not None]:
                weights, gradients, means, squares, counts = map(list, zip(*used, strict=True))
                with torch.no_grad():
                    adam(
                        *(weights, gradients, means, squares, [], counts),
                        fused=True,
                        capturable=True,
                        grad_scale=excess,
                        amsgrad=False,
                        beta1=self.betas[0],
                        beta2=self.betas[1],
                        lr=rate * share,
                        weight_decay=0.0,
                        eps=1e-8,
                        maximize=False,
                    )
        return torch.isfinite(norm + loss.detach())
