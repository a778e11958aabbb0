from seqthink.domain.codec import decode, encode
from seqthink.domain.events import Entry, StepsAdded


def test_every_field_of_an_entry_is_decoded_into_its_own_place():
    """`decode` lists the fields by hand, so a new or moved one would otherwise go unnoticed."""
    entry = Entry(StepsAdded(1, []), *({name: True} for name in Entry._fields[1:]))
    assert decode(encode(entry) | {"seq": entry.seq, "hash": entry.hash}) == entry
