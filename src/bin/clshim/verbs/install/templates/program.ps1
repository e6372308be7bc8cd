
# Where this gives nothing, PowerShell offers files.
Register-ArgumentCompleter -Native -CommandName 'clshim' -ScriptBlock {
    param($word, $line, $cursor)
    $before = @($line.CommandElements.Where{ $_.Extent.EndOffset -lt $cursor })
    if ($before.Where{ $_.Extent.Text -eq '--' }) {
        if ($before[-1].Extent.Text -eq '--' -and $word -match '^[\w-]+$') {
            [CompletionCompleters]::CompleteCommand($word)
        }
    } elseif ($before.Count -eq 1 -or $before[1].Extent.Text -eq 'help') {
        & $global:ClshimOwnWords $word $line $cursor
    } elseif ($word -like '-*') {
        $verbOnly = [Parser]::ParseInput("clshim $($before[1])", [ref]$null, [ref]$null).EndBlock.Statements[0]
        & $global:ClshimOwnWords $word $verbOnly.PipelineElements[0] $cursor
    }
}
