<?php
// A new user of MediaWiki edits, watches, protects, moves, deletes and restores a page, and is
// blocked. Prints the keys that MediaWiki was given, after it has read everything back.
use MediaWiki\MediaWikiServices;

require '/usr/share/mediawiki/maintenance/Maintenance.php';

class UseTheWiki extends Maintenance {
    private function check($what, $outcome) {
        DeferredUpdates::doUpdates();
        if (!($outcome instanceof StatusValue ? $outcome->isOK() : $outcome)) {
            $this->fatalError("failed: $what $outcome");
        }
    }

    private function page($name) {
        Title::clearCaches();
        return MediaWikiServices::getInstance()->getWikiPageFactory()
            ->newFromTitle(Title::newFromText($name));
    }

    private function edit($name, $text, $user) {
        $status = $this->page($name)->doUserEditContent(new WikitextContent($text), $user, '');
        $this->check("edit $name", $status);
        $this->check("read $name", $this->page($name)->getContent()->getText() === $text);
    }

    public function execute() {
        $wiki = MediaWikiServices::getInstance();
        $name = $this->getArg(0);
        $admin = User::newFromName('Admin');
        $user = User::createNew($name);
        $this->check('join a group', $wiki->getUserGroupManager()->addUserToGroup($user, 'bot'));
        $wiki->getUserOptionsManager()->setOption($user, 'gender', 'female');
        $user->saveSettings();

        $text = "[[Main Page]] {{Note}} [[File:A.png]] [[Category:$name]] [[wikipedia:A]] "
            . 'https://example.org/ __NOTOC__';
        $this->edit($name, 'A first draft.', $user);
        $this->edit($name, $text, $user);
        $this->edit('Main Page', "$name was here.", $user);
        $title = $this->page($name)->getTitle();
        $linked = Title::newFromText('Main Page')->getLinksTo();
        $this->check('see the link', in_array($name, array_map('strval', $linked)));
        $this->check('see the category', Category::newFromName($name)->getMemberCount() == 1);

        $this->check('watch', $wiki->getWatchlistManager()->addWatch($user, $title, '1 week'));
        $this->check('see the watch', $wiki->getWatchlistManager()->isTempWatched($user, $title));
        $cascade = false;
        $this->check('protect', $this->page($name)->doUpdateRestrictions(
            ['move' => 'sysop'], [], $cascade, '', $admin));
        $moved = "$name again";
        $this->check('move', $wiki->getMovePageFactory()
            ->newMovePage($title, Title::newFromText($moved))->move($admin));
        $this->check('follow the redirect', $this->page($name)->getRedirectTarget() == $moved);
        $this->check('delete', $wiki->getDeletePageFactory()
            ->newDeletePage($this->page($moved), $admin)->deleteUnsafe(''));
        $this->check('restore', $wiki->getUndeletePageFactory()
            ->newUndeletePage($this->page($moved), $admin)->undeleteUnsafe(''));
        $page = $this->page($moved);
        $this->check('read it again', $page->getContent()->getText() === $text);

        $restriction = new MediaWiki\Block\Restriction\PageRestriction(0, $page->getId());
        $this->check('block', $wiki->getBlockUserFactory()->newBlockUser(
            $user, $admin, 'infinity', '', ['isPartial' => true], [$restriction]
        )->placeBlockUnsafe());
        $block = MediaWiki\Block\DatabaseBlock::newFromTarget($user);
        $this->check('see the block', $block->appliesToPage($page->getId()));

        echo json_encode([$user->getId(), $page->getId(), $page->getLatest(), $block->getId()]);
    }
}

$maintClass = UseTheWiki::class;
require RUN_MAINTENANCE_IF_MAIN;
