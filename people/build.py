"""Build the model `people`, or resume building it.

python -m people.build DATA [--out FOLDER] [--scratch FOLDER] [--set KEY=VALUE]...

DATA is the folder of the corpora that MODEL_CARD.md lists.
"""

from pathlib import Path

import click
import numpy as np
from huggingface_hub import hf_hub_download

from ipre.config.defaults import load_config
from ipre.config.keywords import KeywordRules
from ipre.config.member import BagConfig
from ipre.config.settings import parse_assignments
from ipre.corpus.records import Split
from ipre.members.base import Member
from ipre.members.name_finder import NameFinder
from ipre.members.one_pass import OnePassMember
from ipre.nn.pretrained import load_pretrained
from ipre.store.folder_files import checksum, remove_files
from ipre.store.member_folder import (
    MANIFEST,
    MEMBER_FILES,
    NAME_FINDER,
    SEEN,
    TRUNK,
    WEIGHTS,
    HubWeights,
    Manifest,
    MemberFolder,
)
from ipre.store.model_folder import PEOPLE
from ipre.store.networks import save_network, save_tensors
from ipre.store.seen import hashes_of
from ipre.training.checkpoint import Progress, trainable_weights
from ipre.training.quantization import convert_member
from ipre.utils.files import write_json
from ipre.utils.progress import log, show_messages
from ipre.utils.trunk_cache import caching_trunk_states
from people.corpora import Corpora
from people.labelled import ROUNDS, read_labels
from people.names import new_name_finder, train_name_finder
from people.relations import SCHEMA, train_relations

REVISION, FILE = "8f23c25b06e129b6c986331a13d8d025a92cf0ea", "model.safetensors"
# The second round of labels follows the mistakes of a model that has learnt the first for this long.
_FIRST_EPOCHS = 2
_NAME_EPOCHS = 3


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), default=PEOPLE)
@click.option("--scratch", type=click.Path(path_type=Path), default="runs/.people", help="For the checkpoints.")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE")
def main(data: Path, out: Path, scratch: Path, settings: tuple[str, ...]) -> None:
    show_messages()
    config = load_config(Path(__file__).with_name("config.yaml"), parse_assignments(settings))
    assert isinstance(config, BagConfig) and config.layers is not None
    published = checksum(Path(hf_hub_download(config.encoder_id, FILE, revision=REVISION)))
    if checksum(Path(hf_hub_download(config.encoder_id, FILE))) != published:
        raise click.ClickException(f"{config.encoder_id} has changed since revision {REVISION}. Name the new one.")
    corpora, depth = Corpora(data), int(config.frozen_share * config.layers)
    first, second = ([one for file in files for one in read_labels(file, corpora)] for files in ROUNDS)
    finder, member = new_name_finder(depth, first), OnePassMember(config, SCHEMA, *load_pretrained(config))
    # Each part gets the cache to itself, since together they would overfill it.
    with caching_trunk_states(scratch):
        train_name_finder(finder, _FIRST_EPOCHS, first, corpora, scratch / "names-1")
        sentences = list(dict.fromkeys(named.text for one in first + second for named, _, _ in one.sentences()))
        chances = {text: found.states_relation for text, found in zip(sentences, finder.find(sentences), strict=True)}
        train_name_finder(finder, _NAME_EPOCHS, first + second, corpora, scratch / "names-2")
    with caching_trunk_states(scratch):
        train_relations(member, _FIRST_EPOCHS, first, corpora, chances, scratch / "relations-1")
        progress, train = train_relations(
            member, config.epochs, first + second, corpora, chances, scratch / "relations-2"
        )
    store(member, finder, progress, train, published, out)


def store(
    member: OnePassMember, finder: NameFinder, progress: Progress, train: Split, published: str, out: Path
) -> None:
    """Write what was learnt, in half precision. In place of the encoder stands `published`, its file's checksum."""
    config = member.config
    remove_files(out, MEMBER_FILES)
    checksums = save_network(member, out)
    (out / TRUNK).unlink()
    del checksums[TRUNK]
    checksums |= {WEIGHTS: _save_halved(member, out / WEIGHTS), NAME_FINDER: _save_halved(finder, out / NAME_FINDER)}
    np.save(out / SEEN, np.unique(hashes_of(train)))
    manifest = Manifest(
        config=config,
        relations=member.schema,
        trained_on="+".join(checksum(file) for files in ROUNDS for file in files),
        checksums=checksums,
        best_epoch=progress.best_epoch,
        dev=progress.log[progress.best_epoch - 1].dev,
        log=progress.log,
        hub_weights=HubWeights(repository=config.encoder_id, revision=REVISION, file=FILE, checksum=published),
        rules=KeywordRules(),
    )
    write_json(out / MANIFEST, manifest.model_dump(mode="json"))
    log.info("%s predicts in %s.", out, convert_member([MemberFolder(out)], train))


def _save_halved(member: Member, path: Path) -> str:
    save_tensors({name: weight.half() for name, weight in trainable_weights(member).items()}, path)
    return checksum(path)


if __name__ == "__main__":
    main()
