// One thread for each element. The generated mapElement loads the inputs, evaluates the formula, and only then
// stores the outputs.

void OWN(run)(int group)
{
    int count = ARGUMENT(0);
    if (threadNumber(group) < count)
        OWN(mapElement)(threadNumber(group));
}
