import numpy as np

from flickerlab.stimuli.making.objects_tree import watershed


def test_a_plateau_is_shared_between_its_ways_down_and_a_flat_minimum_is_one_basin():
    levels = np.float32([[0, 0, 3, 3, 3, 3, 1, 2, 9, 5, 4]] * 3)
    assert watershed(levels).tolist() == [[1, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3]] * 3
    assert (watershed(np.zeros((4, 5), np.float32)) == 1).all()
