// One thread for each element of the index.

void OWN(run)(int group)
{
    const int indexed = 0;
    const int indices = 1;
    const int result = 2;
    int count = ARGUMENT(0);
    int axis = ARGUMENT(1);
    int axisSize = ARGUMENT(2);

    if (threadNumber(group) >= count)
        return;
    Index element = OUTER_INDEX(threadNumber(group));
    INDEX index;
    LOAD(indices, OUTER_OFFSET(indices, element), index);
    int position = checkedIndex(index, axis, axisSize);
    ELEMENT value = ELEMENT(0);
    if (position >= 0)
        LOAD(indexed, OUTER_OFFSET(indexed, element) + position * STEPS(indexed).x, value);
    STORE(result, threadNumber(group), value);
}
