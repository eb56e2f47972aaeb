"""The selector indexes against brute force."""

from hypothesis import given, settings
from hypothesis import strategies as st

from berth.model.pods import Pod
from berth.model.selectors import NAMESPACE, Requirement, equals, matches
from berth.util.label_index import PodLabelIndex, SelectorIndex

keys, values = st.sampled_from("abc"), st.sampled_from("xyz")
requirements = st.builds(
    Requirement, keys, st.sampled_from(["In", "In", "NotIn", "Exists"]), st.frozensets(values)
)
selectors = st.lists(st.lists(requirements, max_size=4).map(tuple), max_size=8)


def labelled(uid, labels, namespace="default"):
    return Pod(uid=uid, name=uid, namespace=namespace, requests={}, labels=labels)


@settings(derandomize=True, database=None, deadline=None)
@given(selectors, selectors, st.lists(st.dictionaries(keys, values), max_size=6))
def test_no_match_is_missed_and_nothing_stays_of_what_is_removed(kept, removed, labels):
    pods = [labelled(str(uid), each) for uid, each in enumerate(labels)]
    index, fresh, by_label = SelectorIndex(), SelectorIndex(), PodLabelIndex()
    for number, each in enumerate(kept + removed):
        index.apply(number, each, 1)
    for number, each in enumerate(kept + removed):
        (fresh if number < len(kept) else index).apply(
            number, each, 1 if number < len(kept) else -1
        )
    assert index._contents() == fresh._contents()
    for pod in pods:
        by_label.apply(pod, 1)
    for pod in pods:
        for number, each in enumerate(kept):
            if matches(each, pod.labels):
                assert number in index.candidates(pod)
                assert pod.uid in by_label.candidates([each])


def test_labels_that_selectors_share_bring_up_no_more_candidates():
    index, by_label = SelectorIndex(), PodLabelIndex()

    def labels(number):
        return {"a-shared": "web", "m-unique": str(number), "z-shared": "web"}

    for number in range(50):
        index.apply(("labels", number), equals(labels(number)), 1)
        index.apply(("namespace", number), equals({"a-shared": "web", NAMESPACE: str(number)}), 1)
        by_label.apply(labelled(str(number), labels(number)), 1)
    assert set(index.candidates(labelled("p", labels(7), "9"))) == {("labels", 7), ("namespace", 9)}
    assert by_label.candidates([equals(labels(7))]) == {"7"}
