"""The delta rule with momentum, one lesson at a time. A vector holds one weight of each of 16 networks."""

from fullrobin.common.learners.kernels.call import Call, Vectors
from fullrobin.common.learners.kernels.functions import logistic
from fullrobin.common.learners.kernels.native import inlined, kernel
from fullrobin.common.learners.kernels.vectors import Vector, fma, if_equal, vector


@inlined
def adjust(now: Vectors, earlier: Vectors, k: int, push: Vector, value: Vector, momentum: Vector) -> Vector:
    """The delta rule with momentum, for one weight. Its next value takes the place of its earlier one."""
    weight = now[k]
    adjusted = fma(push, value, fma(weight - earlier[k], momentum, weight))
    earlier[k] = adjusted
    return adjusted


@inlined
def teach_outputs(call: Call, now: Vectors, earlier: Vectors, target: Vector) -> None:
    """From the hidden units' sums, adjust the output layer and leave their pushes in `call.slopes`."""
    hidden, units, outputs, activations, pushes = (
        call.hidden,
        call.hidden_units,
        call.output_units,
        call.activations,
        call.slopes,
    )
    momentum, rate = vector(call.momentum), vector(call.rate)
    for j in range(hidden):
        activations[j], pushes[j] = logistic(activations[j]), vector(0.0)
    for k in range(call.outputs):
        sums = now[units * outputs + k]
        for j in range(hidden):
            sums = fma(now[j * outputs + k], activations[j], sums)
        output, wanted = logistic(sums), if_equal(target, k, 1.0, 0.0) if call.classes else target
        push = (wanted - output) * rate * fma(-output, output, output)
        for j in range(hidden):
            value = activations[j]
            pushes[j] = fma(now[j * outputs + k] * fma(-value, value, value), push, pushes[j])
            adjust(now, earlier, j * outputs + k, push, value, momentum)
        adjust(now, earlier, units * outputs + k, push, vector(1.0), momentum)


@kernel
def learn(call: Call, lessons: Vectors, steps: int) -> None:
    """Present some lessons in turn."""
    inputs, units, now, earlier = call.inputs, call.hidden_units, call.weights, call.earlier_weights
    sums, pushes, momentum = call.activations, call.slopes, vector(call.momentum)
    for j in range(call.hidden):
        sums[j] = vector(0.0)
        for i in range(inputs + 1):
            sums[j] = fma(now[i * units + j], lessons[i], sums[j])
    for step in range(steps):
        lesson, following = lessons + step * (inputs + 2), lessons + (step + 1) * (inputs + 2)
        teach_outputs(call, now + call.output_layer, earlier + call.output_layer, lesson[inputs + 1])
        # Each new weight is used on the following lesson while it is still in a register.
        for j in range(0, call.hidden, 2):
            a = b = vector(0.0)
            push_a, push_b = pushes[j], pushes[j + 1]
            for i in range(inputs + 1):
                k, value, coming = i * units + j, lesson[i], following[i]
                a = fma(adjust(now, earlier, k, push_a, value, momentum), coming, a)
                b = fma(adjust(now, earlier, k + 1, push_b, value, momentum), coming, b)
            sums[j], sums[j + 1] = a, b
        now, earlier = earlier, now
    call.weights, call.earlier_weights = now, earlier
