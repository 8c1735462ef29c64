// A triangle's rank says which it is, and which of two at one depth wins: the lower. Ranks are
// given out in units of 2^UNIT_BITS triangles, so that an object's first fits in a word.
override UNIT_BITS: u32 = 1;
