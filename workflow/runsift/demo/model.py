"""One small network a channel, which forecasts every lead time at a station from the stations upwind."""

import numpy as np

from runsift.demo.weather import CHANNELS, LEAD_TIMES, Array


def neighbourhoods(now: Array, radius: int) -> Array:
    """Sample, station, and the channels of that station and the `radius` before it."""
    return np.concatenate([np.roll(now, shift, axis=1) for shift in range(radius + 1)], axis=-1)


class Model:
    """`state` is all that a checkpoint holds: the weights, and Adam's two running moments."""

    def __init__(self, radius: int, hidden: int, random: np.random.Generator) -> None:
        self.radius = radius
        self._inputs, self._hidden = (radius + 1) * len(CHANNELS), hidden
        self.state = np.zeros((3, len(CHANNELS), hidden * (self._inputs + len(LEAD_TIMES))))
        self.state[0] = random.normal(scale=0.1, size=self.state[0].shape)

    def forecast(self, now: Array) -> Array:
        """Sample, station, channel, lead time."""
        first, second = self._layers()
        inputs = neighbourhoods(now, self.radius).reshape(-1, self._inputs)
        outputs: Array = np.tanh(inputs @ first) @ second
        return outputs.swapaxes(0, 1).reshape(*now.shape, -1)

    def learn(self, inputs: Array, targets: Array, step: int, lr: float, decay: float) -> tuple[float, float]:
        """One AdamW step on the squared error. Returns the loss and the gradient's norm."""
        first, second = self._layers()
        hidden = np.tanh(inputs @ first)
        error = hidden @ second - targets.swapaxes(0, 1)
        slope = 2 * error / error.size
        gradients = (inputs.T @ (slope @ second.mT * (1 - hidden**2)), hidden.mT @ slope)
        gradient = np.concatenate([part.reshape(len(CHANNELS), -1) for part in gradients], axis=1)
        weights, mean, square = self.state
        mean += 0.1 * (gradient - mean)
        square += 0.01 * (gradient**2 - square)
        direction = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
        weights -= lr * (direction + decay * weights)
        return float(np.mean(error**2)), float(np.linalg.norm(gradient))

    def _layers(self) -> tuple[Array, Array]:
        weights, cut = self.state[0], self._inputs * self._hidden
        return (
            weights[:, :cut].reshape(len(CHANNELS), self._inputs, self._hidden),
            weights[:, cut:].reshape(len(CHANNELS), self._hidden, len(LEAD_TIMES)),
        )
