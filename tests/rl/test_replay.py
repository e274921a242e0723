import torch

from edgewalk.rl.replay import Batch, Replay

CPU = torch.device("cpu")


def test_replay_keeps_the_newest_whole_transitions():
    replay = Replay(capacity=5, state_size=1, device=CPU)
    for numbers in torch.arange(9.0).split(3):
        state = numbers[:, None]
        replay.add(Batch(state, action=numbers.long(), reward=-numbers, next_state=state + 1, terminal=numbers > 7))

    batch = replay.sample(200, torch.Generator())
    assert set(batch.action.tolist()) == {4, 5, 6, 7, 8}
    assert torch.equal(batch.next_state[:, 0], 1 - batch.reward)
    assert torch.equal(batch.terminal, batch.state[:, 0] == 8)


def test_the_stored_layout_of_a_row():
    replay = Replay(capacity=1, state_size=2, device=CPU)
    transition = Batch(
        state=torch.tensor([[10.0, 11]]),
        action=torch.tensor([3]),
        reward=torch.tensor([0.5]),
        next_state=torch.tensor([[20.0, 21]]),
        terminal=torch.tensor([True]),
    )
    replay.add(transition)
    assert replay.state_dict()["rows"].tolist() == [[3, 0.5, 1, 10, 11, 20, 21]]
