// One thread finds the place of one element, by counting those that come before it. That suits short rows.

// NaN is above all numbers.
bool OWN(isBelow)(ELEMENT x, ELEMENT y) { return less(x, y) || (IS_NAN(y) && !IS_NAN(x)); }

void OWN(run)(int group)
{
    const int source = 0;
    const int result = 1;
    int count = ARGUMENT(1);
    int wanted = ARGUMENT(2);
    bool descends = ARGUMENT(3) != 0;

    int entry = threadNumber(group) / count;
    if (entry >= ARGUMENT(0))
        return;
    int start = OUTER_OFFSET(source, OUTER_INDEX(entry));
    int position = threadNumber(group) - entry * count;
    ELEMENT own, other;
    LOAD(source, start + position * STEPS(source).x, own);
    int place = 0;
    for (int rival = 0; rival < count && place < wanted; ++rival) {
        LOAD(source, start + rival * STEPS(source).x, other);
        ELEMENT early = descends ? own : other;
        ELEMENT late = descends ? other : own;
        place += int(rival < position ? !OWN(isBelow)(late, early) : OWN(isBelow)(early, late));
    }
    if (place < wanted)
        STORE(result, entry * wanted + place, int64_t(position));
}
