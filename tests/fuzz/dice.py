"""A seed's choices, and names: now and then one that Python, cffi or generated code also uses."""

import random
import sys

_AWKWARD = """
    from lambda class def in is not None True False pass import global del with yield async await
    match type self cls print len range isinstance property tuple list dict str bytes object abs max
    min id hash iter next super getattr globals staticmethod Exception ValueError NotImplemented
    name value real imag numerator bit_length to_bytes from_bytes mro keys items index count copy
    raw ffi address available per_thread Error lib new status result size fields align annotations
    Final Any Callable Sequence IntEnum overload deprecated cuweld sys enum_ c_value arg0 arg1 I32
    Plan Scalar Out LIBRARY PLANS bool ssize_t char16_t FILE __private __size _size _x_
    __all__ __doc__ __init__ __class__ __dict__ __name__ __slots__ __getattr__ __eq__ _missing_
    _value_ _fields_ _abi _t _scope _check _lib _result _status _block _address _library _plans
    _wrappers _self _new
""".split()  # noqa: SIM905
if sys.platform == "win32":
    _AWKWARD.remove("ssize_t")  # which its stddef.h defines


class Dice(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self._count = 0
        words = self.sample(_AWKWARD, len(_AWKWARD))
        # A macro or a typedef would change the meaning of a field or a parameter of its name.
        self._for_one_use, self._for_locals = words[::2], words[1::2]
        self._for_sharing = list(self._for_locals)

    def chance(self, probability):
        return self.random() < probability

    def maybe(self, probability, text):
        return text if self.chance(probability) else ""

    def weighted(self, weights):
        return self.choices(list(weights), list(weights.values()))[0]

    def plain_name(self, prefix):
        self._count += 1
        return f"{prefix}{self._count}"

    def name(self, prefix, *, may_be_shadowed=False):
        words = self._for_sharing if may_be_shadowed else self._for_one_use
        return words.pop() if words and self.chance(0.1) else self.plain_name(prefix)

    def local_name(self, prefix, taken):
        """For a field or a parameter. It is added to `taken`."""
        word = self.choice(self._for_locals)
        name = word if self.chance(0.1) and word not in taken else self.plain_name(prefix)
        taken.add(name)
        return name
