//! Debugging information entries in flat arrays, before they have offsets or forms.
//!
//! An entry names only its parent, and siblings are written in the order in which they were added. The attributes of
//! an entry are set in one go, at any time after it was added.

use brisel_ir::metadata::MdId;
use gimli::{DwAt, DwTag};

/// An entry, string or file: that of a node of the module, or one that is the tree's own.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) struct Link(pub u32);

pub(super) enum Target {
    None,
    Node(MdId),
    Own(u32),
}

impl Link {
    pub const NONE: Link = Link(u32::MAX);
    const OWN: u32 = 1 << 31;

    #[inline]
    pub fn node(node: MdId) -> Link {
        if node.0 < Link::OWN { Link(node.0) } else { Link::NONE }
    }

    #[inline]
    pub fn own(index: u32) -> Link {
        Link(index | Link::OWN)
    }

    /// Of a link that is known to be the tree's own.
    #[inline]
    pub fn index(self) -> u32 {
        self.0 & !Link::OWN
    }

    #[inline]
    pub fn target(self) -> Target {
        match self.0 {
            u32::MAX => Target::None,
            Link::OWN.. => Target::Own(self.index()),
            node => Target::Node(MdId(node)),
        }
    }
}

impl Default for Link {
    fn default() -> Link {
        Link::NONE
    }
}

/// What an attribute's value means.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Debug)]
pub(super) enum Kind {
    Flag,
    Byte,
    Number,
    /// Links.
    Reference,
    String,
    File,
    /// The address of a function, which that of its symbol is. The addresses in and below its entry count from there.
    Start,
    Address,
    /// The end of the code that starts at the address before it, as an offset in the function.
    End,
    /// In a function's tree, the block with a list's entries. In the module's, the offset of the list.
    Ranges,
    Locations,
    /// An offset into the line programs.
    Lines,
    /// An offset into the table of strings or that of addresses.
    StringTable,
    AddressTable,
    /// The rest are blocks: a number in LEB128, bytes, or an expression.
    Unsigned,
    Signed,
    Bytes,
    Expression,
    /// An expression with addresses of globals in it.
    Relocated,
}

impl Kind {
    pub fn is_block(self) -> bool {
        self >= Kind::Unsigned
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Attribute {
    pub name: DwAt,
    pub kind: Kind,
    pub value: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    pub tag: DwTag,
    pub parent: Link,
    /// The entry at the top of its unit. It has no meaning in a function's tree.
    pub root: u32,
    first_attribute: u32,
    attribute_count: u16,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Tree {
    pub entries: Vec<Entry>,
    attributes: Vec<Attribute>,
    /// Each is its length in four bytes, and then its contents.
    blocks: Vec<u8>,
    /// The entry whose attributes are being set.
    current: u32,
}

impl Tree {
    pub fn clear(&mut self) {
        self.entries.clear();
        self.attributes.clear();
        self.blocks.clear();
    }

    /// At least as many bytes as there are of anything that a link counts.
    pub fn size(&self) -> usize {
        self.entries.len() + self.attributes.len() + self.blocks.len()
    }

    #[inline]
    pub fn add(&mut self, parent: Link, tag: DwTag) -> u32 {
        let index = self.entries.len() as u32;
        self.entries.push(Entry { tag, parent, root: index, first_attribute: 0, attribute_count: 0 });
        self.set_parent(index, parent);
        index
    }

    #[inline]
    pub fn set_parent(&mut self, entry: u32, parent: Link) {
        let root = if let Target::Own(parent) = parent.target() { self.entries[parent as usize].root } else { entry };
        let entry = &mut self.entries[entry as usize];
        (entry.parent, entry.root) = (parent, root);
    }

    /// Makes [`Self::set`] apply to an entry that has no attributes yet.
    #[inline]
    pub fn open(&mut self, entry: u32) {
        self.current = entry;
        self.entries[entry as usize].first_attribute = self.attributes.len() as u32;
    }

    #[inline]
    pub fn add_open(&mut self, parent: Link, tag: DwTag) -> u32 {
        let entry = self.add(parent, tag);
        self.open(entry);
        entry
    }

    #[inline]
    pub fn set(&mut self, name: DwAt, kind: Kind, value: u32) {
        self.attributes.push(Attribute { name, kind, value });
        self.entries[self.current as usize].attribute_count += 1;
    }

    #[inline]
    pub fn set_flag(&mut self, name: DwAt) {
        self.set(name, Kind::Flag, 1);
    }

    #[inline]
    pub fn set_number(&mut self, name: DwAt, number: u64) {
        match u32::try_from(number) {
            Ok(number) => self.set(name, Kind::Number, number),
            Err(_) => self.set_block(name, Kind::Unsigned, gimli::leb128::write::Leb128::unsigned(number).bytes()),
        }
    }

    #[inline]
    pub fn set_block(&mut self, name: DwAt, kind: Kind, bytes: &[u8]) {
        let block = self.add_block(bytes);
        self.set(name, kind, block);
    }

    #[inline]
    pub fn add_block(&mut self, bytes: &[u8]) -> u32 {
        let start = self.blocks.len() as u32;
        self.blocks.extend_from_slice(&(bytes.len() as u32).to_le_bytes());
        self.blocks.extend_from_slice(bytes);
        start
    }

    #[inline]
    pub fn block(&self, start: u32) -> &[u8] {
        let block = self.blocks[start as usize..].split_first_chunk();
        block.map_or(&[], |(length, rest)| &rest[..u32::from_le_bytes(*length) as usize])
    }

    #[inline]
    pub fn attributes_of(&self, entry: &Entry) -> &[Attribute] {
        &self.attributes[entry.first_attribute as usize..][..entry.attribute_count.into()]
    }
}
